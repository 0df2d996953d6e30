import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isRefusal } from '../../../src/base/errors.ts';
import { Inspector } from '../../../src/services/image/model/formats/inspector.ts';
import { DESCRIPTOR, streamedVmdk, withText } from '../../support/disk-samples.ts';
import { qcow2Header } from '../../support/qcow2.ts';

/** The virtual size, or the refusal's message. */
function inspect(data, format, { container = 'bare', step = 65_536 } = {}) {
  const inspector = new Inspector(format, container);
  try {
    for (let at = 0; at < data.length; at += step) inspector.take(data.subarray(at, at + step));
    return inspector.finish();
  } catch (error) {
    if (!isRefusal(error, 415)) throw error;
    return error.message;
  }
}

const disc = withText('CD001', 32_769);
const gzipped = gzipSync('kernel');

describe('inspecting image data', () => {
  it.each([
    ['qcow2', qcow2Header(), 5 * 2 ** 30],
    ['vmdk', streamedVmdk(), 2 ** 20],
    ['iso', disc, 40_000],
    ['raw', disc, 40_000],
    ['raw', Buffer.alloc(0), 0],
    ['ari', gzipped, gzipped.length],
  ])('measures sample %# as %s', (format, data, size) => {
    expect(inspect(data, format)).toBe(size);
  });

  it.each([
    ['qcow2', Buffer.alloc(0), 'but it is raw'],
    ['qcow2', qcow2Header().subarray(0, 50), 'cut short'],
    ['qcow2', qcow2Header((bytes) => bytes.writeUInt32BE(4096, 44)), 'cut short'],
    ['qcow2', qcow2Header((bytes) => bytes.writeUInt8(4, 79)), 'data file'],
    ['qcow2', qcow2Header((bytes) => bytes.write('DATA', 104)), 'data file'],
    ['qcow2', qcow2Header((bytes) => bytes.writeUInt8(2, 79)), 'marked corrupt'],
    ['qcow2', qcow2Header((bytes) => bytes.writeUInt8(1, 72)), 'feature'],
    ['qcow2', qcow2Header((bytes) => bytes.writeUInt8(0xff, 24)), 'virtual size'],
    ['iso', Buffer.concat([qcow2Header(), disc.subarray(1024)]), 'but it is qcow2'],
    ['iso', withText('x'), 'not an ISO'],
    ['ami', qcow2Header(), 'but it is qcow2'],
    ['raw', gzipped, 'gzip; unpack it'],
    ['raw', Buffer.from(`#${' '.repeat(5000)}\n${DESCRIPTOR}`), 'but it is vmdk'],
    ['vmdk', streamedVmdk({ sectors: 0n }), 'other files'],
    ['vmdk', streamedVmdk({ footerSectors: 0n }), 'footer'],
    ['vmdk', streamedVmdk().subarray(0, -512), 'footer'],
    ['vmdk', streamedVmdk({ descriptor: `${DESCRIPTOR} RW 1 FLAT "other" 0\n` }), 'other files'],
    ['vmdk', streamedVmdk({ descriptor: DESCRIPTOR.replace('disk', '../disk') }), 'other files'],
    ['vhd', withText('x'), 'no vhd footer'],
    ['vhd', withText('conectix', 0, (bytes) => bytes.writeUInt32BE(4, 60)), 'parent'],
    ['vdi', withText('\x7f\x10\xda\xbe', 0x40, (bytes) => bytes.writeUInt32LE(4, 0x4c)), 'parent'],
    ['vhdx', withText('vhdxfile'), 'cut short'],
  ])('refuses sample %# as %s', (format, data, cause) => {
    expect(inspect(data, format)).toContain(cause);
  });

  it('takes an archive unopened, but not an unsafe disk that claims to be one', () => {
    const backed = qcow2Header((bytes) => bytes.writeUInt8(1, 14));
    expect(inspect(gzipped, 'qcow2', { container: 'compressed' })).toBeNull();
    expect(inspect(backed, 'qcow2', { container: 'compressed' })).toContain('backing file');
  });

  it('refuses a long stream before its end', () => {
    expect(() => new Inspector('qcow2', 'bare').take(Buffer.alloc(2 ** 21))).toThrow('declared as qcow2');
  });

  it('gives one verdict on damaged data, however the stream is divided', () => {
    const samples = fc.constantFrom(['qcow2', qcow2Header()], ['vmdk', streamedVmdk()], ['vhd', withText('conectix')]);
    const damage = fc.array(fc.tuple(fc.nat(110), fc.nat(255)), { maxLength: 3 });
    const property = fc.property(
      samples,
      damage,
      fc.integer({ min: 7, max: 3000 }),
      ([format, sample], edits, step) => {
        const data = Buffer.from(sample);
        for (const [at, byte] of edits) data[at] = byte;
        expect(inspect(data, format, { step })).toBe(inspect(data, format));
      },
    );
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});
