// Just enough of NFS 4.0 (RFC 7530) to hold on to a file handle, as a mounted client does and libnfs's tools cannot.
import { connect } from 'node:net';

const OPERATIONS = { GETFH: 10, LOOKUP: 15, PUTFH: 22, PUTROOTFH: 24, ACCESS: 3 };

const words = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32();
const opaque = (bytes) => Buffer.concat([words(bytes.length), bytes, Buffer.alloc(-bytes.length & 3)]);

/** Gives the status, and the results of the operations. */
async function compound(socketPath, operations) {
  const asRoot = [words(1), opaque(words(0, 0, 0, 0, 0)), words(0, 0)];
  const encoded = operations.flatMap(([name, ...rest]) => [words(OPERATIONS[name]), ...rest]);
  const call = Buffer.concat([words(1, 0, 2, 100_003, 4, 1), ...asRoot, words(0, 0, operations.length), ...encoded]);
  const socket = connect(socketPath);
  socket.write(Buffer.concat([words(2 ** 31 + call.length), call]));
  let reply = Buffer.alloc(0);
  for await (const chunk of socket) {
    reply = Buffer.concat([reply, chunk]);
    if (reply.length < 4 || reply.length < 4 + (reply.readUInt32BE(0) % 2 ** 31)) continue;
    return { status: reply.readUInt32BE(28), results: reply.subarray(40) };
  }
  throw new Error('The NFS server gave no reply.');
}

export async function handleOf(socketPath, ...names) {
  const path = [['PUTROOTFH'], ...names.map((name) => ['LOOKUP', opaque(Buffer.from(name))]), ['GETFH']];
  const { status, results } = await compound(socketPath, path);
  if (status !== 0) throw new Error(`Looking up ${names.join('/')} gave NFS status ${status}.`);
  const at = 8 * path.length;
  return results.subarray(at + 4, at + 4 + results.readUInt32BE(at));
}

export async function isUsable(socketPath, handle) {
  const { status } = await compound(socketPath, [
    ['PUTFH', opaque(handle)],
    ['ACCESS', words(1)],
  ]);
  return status === 0;
}
