import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { afterwards } from '../../support/scope.ts';

/** A load balancer with no affinity, on loopback: each connection goes to the next of `healthyUrls()`. */
export async function startBalancer(healthyUrls) {
  const open = new Set();
  let turn = 0;
  const server = createServer((client) => {
    const urls = healthyUrls();
    if (urls.length === 0) return void client.destroy();
    const upstream = connect(Number(new URL(urls[turn++ % urls.length]).port), '127.0.0.1');
    open.add(client);
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ]) {
      from.on('error', () => to.destroy()).on('close', () => open.delete(from));
      from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterwards(() => {
    server.close();
    for (const socket of open) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}
