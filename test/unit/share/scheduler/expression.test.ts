import { expect, it } from 'vitest';
import { seededRandom } from '../../../../src/base/random.ts';
import { compile, faultOfExpression } from '../../../../src/services/share/model/expression/index.ts';
import { aPool, aRequest, pick, upTo } from './builders.ts';

const LONG_ID = '12345678901234567890123456789012';
const pairing = {
  request: aRequest({ projectId: LONG_ID, extraSpecs: { low: '9', high: '10', dedupe: 'False' } }),
  pool: aPool({ utilization: 69.5, vendor_name: 'NetApp', ipv4_support: true, modes: [1, 2], nothing: null }),
};
const valueOf = (text) => compile(text)(pairing);

it.each([
  ['1 + 2 * 3', 7],
  ['10 - 3 - 2', 5],
  ['7 / 2', 3.5],
  ['2 ^ 3 ^ 2', 512],
  ['-2 ^ 2', -4],
  ['2 ^ -1', 0.5],
  ['1 < 2 < 2', false],
  ['1 <> 2', true],
  ['not 0 + 1', false],
  ['!5 < 7', true],
  ['1 or 0 ? 2 : 3', 1],
  ['0 ? 1 : 0 ? 2 : 3', 3],
  ['1 AND 1 && 0', 0],
  ['0 OR 0 || 4', 4],
  ['1 or 1 and 0', 1],
  ['max(1, min(9, 5, 7), abs(-3))', 5],
  ['0 and 1 / 0', 0],
  ['100 - capabilities.utilization', 30.5],
  ['stats.free_capacity_gb - share.size', 90],
  ['stats.vendor_name == "NetApp"', true],
  ["stats.vendor_name < 'Pure'", true],
  [`share.project_id == "${LONG_ID}"`, true],
  [`share.project_id == "${LONG_ID.slice(0, -1)}3"`, false],
  ['extra.low < extra.high', true],
  ['extra.high == 10', true],
  ['extra.dedupe ? 1 : 2', 2],
  ['capabilities.ipv4_support == True', true],
  ['\uFEFF share.size\r\n\t>\u00A01 ', true],
])('%j is %j', (text, want) => expect(valueOf(text)).toBe(want));

it.each([
  ['1 / 0', 'divides by zero'],
  ['9 ^ 9 ^ 9', 'no finite number'],
  ['stats.vendor_name + 1', '"NetApp" is not a number'],
  ['stats.vendor_name > 1', '"NetApp" is not a number'],
  ['not capabilities.nothing', 'capabilities.nothing is not set'],
  ['capabilities.modes == 1', 'capabilities.modes is a list'],
  ['extra.constructor', 'is not set'],
  ['stats.__proto__', 'is not set'],
  ['capabilities.constructor.name', 'is not set'],
  ['1 +', 'at column 4'],
])('%j has no value', (text, cause) => expect(valueOf(text).cause).toContain(cause));

it.each([
  ['', 'at column 1: expected a value, but found the end.'],
  ['(1 + 2', 'at column 7: expected ")"'],
  ['1 2', 'at column 3: expected an operator, but found "2".'],
  ['1 ? 2', 'expected ":"'],
  ['share.size = 1', 'at column 12: write == to compare.'],
  ['"open', 'at column 1: this quote is never closed.'],
  ['share.name == “x”', 'at column 15: write a straight quote'],
  ['share.sise > 1', 'Did you mean share.size?'],
  ['stat.qos', 'Did you mean stats.qos?'],
  ['stats.vendor_name == NetApp', 'text goes in quotes'],
  ['share.constructor', 'no value named share.constructor'],
  ['constructor(1)', 'no function constructor'],
  ['abs(1, 2)', 'abs takes one value.'],
  ['min(1)', 'min takes two or more values.'],
  ['9'.repeat(400), 'too large'],
  ['1+'.repeat(2048) + '1', 'over 4096 characters'],
  ...['(', '-', '!', '2^', 'abs(', '1?1:'].map((start) => [start.repeat(1000), 'nests over 32 deep']),
])('refuses broken text %#', (text, fault) => expect(faultOfExpression(text)).toContain(fault));

it('takes what is just within its limits, and compiles it once', () => {
  expect(valueOf('1+'.repeat(2047) + '1')).toBe(2048);
  expect(valueOf(`${'('.repeat(32)}1${')'.repeat(32)}`)).toBe(1);
  expect(compile('1 + 1')).toBe(compile('1 + 1'));
});

it('gives a random tree its value, when it is written with only the brackets that it needs', () => {
  const random = seededRandom(1);
  const operators = [
    ['or', 1, (a, b) => a || b],
    ['and', 2, (a, b) => a && b],
    ['<', 3, (a, b) => Number(a < b)],
    ['+', 4, (a, b) => a + b],
    ['-', 4, (a, b) => a - b],
    ['*', 5, (a, b) => a * b],
  ];
  function tree(depth) {
    const value = upTo(random, 5);
    if (depth === 0) return { text: String(value), level: 9, value };
    const [symbol, level, apply] = pick(random, operators);
    const [left, right] = [tree(upTo(random, depth - 1)), tree(depth - 1)];
    const within = (part, least) => (part.level < least ? `(${part.text})` : part.text);
    const text = `${within(left, symbol === '<' ? level + 1 : level)} ${symbol} ${within(right, level + 1)}`;
    return { text, level, value: apply(left.value, right.value) + 0 };
  }
  for (let round = 0; round < 1000; round++) {
    const { text, value } = tree(4);
    expect(Number(valueOf(text)) + 0, text).toBe(value);
  }
});

it('answers any jumble of tokens with a value, a cause or a column', () => {
  const random = seededRandom(2);
  const words = [...'10()+-/^<?:,!"é💾', 'or', 'max(', 'share.size', 'extra.toString', '"a"'];
  for (let round = 0; round < 3000; round++) {
    const text = Array.from({ length: upTo(random, 6) }, () => pick(random, words)).join(' ');
    const [fault, outcome] = [faultOfExpression(text), valueOf(text)];
    if (fault) expect(outcome.cause).toMatch(/^at column \d+: .+[.?]$/);
    else expect(typeof (outcome.cause ?? outcome), text).toMatch(/^(number|string|boolean)$/);
  }
});
