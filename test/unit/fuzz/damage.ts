import { seededRandom } from '../../../src/base/random.ts';

const PIECES = [
  ...' \t\n\r,:;=!<>&|*?+-._/\\#$%@~^\'"`()[]{}0\0\u00A0\u0301\uFEFFİ名🚢',
  ...['\ud800', '\\u0000', '\\x', '%(', ')s', '${', '- ', ': ', '<<: ', '&a ', '*a', '---\n', '!!binary ', '|\n'],
  ...['__proto__', 'constructor', 'null', 'true', 'NaN', '-1', '1e999', '0x1', '9'.repeat(30), '2147483648'],
];
const VALUES = [undefined, null, true, 0, -1, 0.5, 2 ** 53, 1e308, '', 'constructor', '__proto__', [], [null], {}];
const BYTES = [0, 1, 2, 0x0a, 0x22, 0x7f, 0x80, 0xff];

/** Each function gives a sample with a few slips in it. The same seed gives the same slips. */
export function damager(seed) {
  const random = seededRandom(seed);
  const below = (limit) => Math.floor(random() * limit);
  const pick = (items) => items[below(items.length)];
  const fewTimes = (slip) => (sample) => Array.from({ length: 1 + below(3) }).reduce(slip, sample);

  function slipInText(text) {
    const at = below(text.length + 1);
    const [before, after] = [text.slice(0, at), text.slice(at)];
    const part = text.slice(below(text.length)).slice(0, 1 + below(12));
    return pick([
      () => before + pick(PIECES) + after,
      () => before + after.replace(/\w+/, () => pick(PIECES)),
      () => before + after.slice(1 + below(12)),
      () => before + part + after,
      () => before + pick([after.slice(0, 1 + below(4)), pick(PIECES)]).repeat(pick([2, 40, 300])) + after,
      () => before,
    ])();
  }

  const placesIn = (parent) =>
    typeof parent === 'object' && parent !== null
      ? Object.keys(parent).flatMap((key) => [{ parent, key }, ...placesIn(parent[key])])
      : [];

  /** A value from elsewhere in the document makes duplicates, loops and references to the wrong kind of thing. */
  function slipInJson(text) {
    const root = { document: JSON.parse(text) };
    const [{ parent, key }, other] = [pick(placesIn(root)), pick(placesIn(root))];
    const sameKey = pick(placesIn(root).filter((place) => place.key === key));
    parent[key] = structuredClone(pick([pick(VALUES), other.parent[other.key], sameKey.parent[key]]));
    return JSON.stringify(root.document ?? null);
  }

  /** Samples are mostly zeroes, and their fields lie near the bytes that are not. */
  function slipInBytes(sample) {
    const bytes = Buffer.from(sample.subarray(0, random() < 0.1 ? below(sample.length) : undefined));
    let at = pick([0, below(bytes.length)]);
    while (bytes[at] === 0) at++;
    at = Math.min(at + below(112), bytes.length);
    return bytes.fill(pick([...BYTES, below(256)]), at, Math.min(at + pick([1, 1, 4, 8]), bytes.length));
  }

  return {
    text: fewTimes(slipInText),
    json: (text) => fewTimes(random() < 0.2 ? slipInText : slipInJson)(text),
    bytes: fewTimes(slipInBytes),
  };
}
