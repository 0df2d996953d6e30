import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterwards } from './scope.ts';

/** The way to a database. With no `target`, or once cut, it hangs up on everyone. */
export async function databaseLine(target) {
  const sockets = new Set();
  let isOpen = target !== undefined;
  let dropsNext = false;
  const server = createServer((socket) => {
    if (!isOpen) return socket.destroy();
    const onward = connect(new URL(target).port, '127.0.0.1');
    for (const end of [socket, onward]) sockets.add(end.on('error', () => undefined));
    socket.on('data', () => {
      if (dropsNext) for (const end of [socket, onward]) end.destroy();
      dropsNext = false;
    });
    socket.pipe(onward).pipe(socket);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = Object.assign(new URL(target ?? 'postgresql://berth:hunter2@127.0.0.1/far'), {
    port: server.address().port,
  });
  function cut() {
    isOpen = false;
    for (const socket of sockets) socket.destroy();
  }
  afterwards(() => (cut(), server.close()));
  return {
    url: url.href,
    cut,
    mend: () => (isOpen = true),
    dropOnce: () => (dropsNext = true),
  };
}
