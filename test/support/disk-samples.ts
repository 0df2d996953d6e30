export const DESCRIPTOR = 'version=1\ncreateType="streamOptimized"\nRW 2048 SPARSE "disk.vmdk"\n';

/** As VMware exports it: the header defers to a footer. */
export function streamedVmdk({ descriptor = DESCRIPTOR, sectors = 2048n, footerSectors = sectors } = {}) {
  const bytes = Buffer.alloc(32 * 512);
  for (const [at, capacity] of [
    [0, sectors],
    [30 * 512, footerSectors],
  ]) {
    bytes.write('KDMV', at);
    bytes.writeBigUInt64LE(capacity, at + 12);
    bytes.writeBigUInt64LE(1n, at + 28);
    bytes.writeBigUInt64LE(2n, at + 36);
  }
  bytes.fill(0xff, 56, 64).write(descriptor, 512);
  return bytes;
}

export function withText(text, at = 0, edit = () => undefined) {
  const bytes = Buffer.alloc(40_000);
  bytes.write(text, at, 'latin1');
  edit(bytes);
  return bytes;
}

/** Just the tables that lead to its size. */
export function vhdxTables() {
  const [regions, metadata] = [192 * 1024, 193 * 1024];
  const bytes = Buffer.alloc(metadata + 256);
  bytes.write('vhdxfile');
  bytes.writeUInt32LE(1, regions + 8);
  bytes.write('06a27c8b90479a4bb8fe575f050f886e', regions + 16, 'hex');
  bytes.writeUInt32LE(metadata, regions + 32);
  bytes.writeUInt16LE(2, metadata + 10);
  bytes.write('3767a1ca36fa434db3b633f0aa44e76b80', metadata + 32, 'hex');
  bytes.write('2442a52f1bcd7648b2115dbed83bf4b888', metadata + 64, 'hex');
  bytes.writeUInt32LE(2 ** 20, metadata + 0x88);
  return bytes;
}
