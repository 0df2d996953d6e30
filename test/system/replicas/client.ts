import { setTimeout as delay } from 'node:timers/promises';
import { httpClient, isLostConnection } from '../../support/client.ts';
import { PATIENCE_MS } from './cluster.ts';
import { Breach } from './record.ts';

const VERSIONS = {
  compute: { 'openstack-api-version': 'compute 2.87' },
  placement: { 'openstack-api-version': 'placement 1.39' },
  baremetal: { 'openstack-api-version': 'baremetal 1.111' },
  share: { 'x-openstack-manila-api-version': '2.72' },
};

/** A server whose cell cannot be reached is UNKNOWN. */
const isOutage = ({ status, body }) =>
  status === 503 || (body.servers ?? [body.server]).some((server) => server?.status === 'UNKNOWN');

const LOOK_MS = 100;
let nextLook;

const describe = ({ status, body }) => `${status} ${JSON.stringify(body)}`;

/** One user, who sends each request to a replica at random, and reads from another than the one that last answered. */
export class Client {
  #cluster;
  #random;
  #writer;

  constructor(cluster, record, random) {
    this.#cluster = cluster;
    this.#random = random;
    this.record = record;
  }

  /** A paused replica gets a few requests too. It meets those as it wakes, before it has heard any news. */
  #pick(avoided) {
    const states = this.#random() < 0.03 ? ['up', 'paused'] : ['up'];
    const choices = this.#cluster.replicas.filter((each) => states.includes(each.state) && each !== avoided);
    return choices[Math.floor(this.#random() * choices.length)];
  }

  /** Gives nothing if the outcome is unknown. */
  async #send(replica, method, path, body, headers) {
    if (!replica) return undefined;
    const http = httpClient(replica.url, { ...this.#cluster.admin.http.headers, ...VERSIONS[path.split('/')[1]] });
    const reply = await http.request(method, path, body, headers).catch((error) => {
      if (!isLostConnection(error)) throw error;
    });
    if (!reply || isOutage(reply)) return undefined;
    if (reply.status >= 500) throw new Breach('no 500', `${method} ${path} on ${replica.name}: ${describe(reply)}`);
    return reply;
  }

  /** Asks until `probe` gives something. */
  async until(what, probe) {
    const end = Date.now() + PATIENCE_MS;
    for (let pause = 100; Date.now() < end; pause = Math.min(pause * 1.5, 1_000)) {
      const found = await probe();
      if (found) return found;
      await delay(pause);
    }
    throw new Breach('nothing is stuck', `gave up waiting for ${what}`);
  }

  read(path, headers) {
    return this.until(`GET ${path}`, () => this.#send(this.#pick(this.#writer), 'GET', path, undefined, headers));
  }

  /** The body of a read that must succeed. */
  async get(path) {
    const reply = await this.read(path);
    if (reply.status === 404) throw new Breach('no write is lost', `GET ${path}: ${describe(reply)}`);
    if (reply.status !== 200) throw new Breach('no wrong refusal', `GET ${path}: ${describe(reply)}`);
    return reply.body;
  }

  /** Resolves once a resource has no operation. All who wait share one look, which starts after they have asked. */
  atRest(id) {
    const look = () =>
      (nextLook ??= delay(LOOK_MS).then(() => {
        nextLook = undefined;
        return this.get('/berth/v1/operations');
      }));
    const isIdle = async () => !(await look()).operations.some(({ resource_id }) => resource_id === id);
    return this.until(`the operations on ${id}`, isIdle);
  }

  /**
   * Sends a change until it is answered. After an unknown outcome it asks `wasDone`, if there is one, and gives what that
   * finds as the `body`. Such a reply, and one to a repeat, has `isRepeat` set.
   */
  async change(kind, method, path, body, { wasDone, headers, refusals = [] } = {}) {
    let isRepeat = false;
    const reply = await this.until(`${method} ${path}`, async () => {
      const replica = this.#pick();
      const answer = await this.#send(replica, method, path, body, headers);
      if (answer) this.#writer = replica;
      if (answer) return answer;
      isRepeat = true;
      this.record.countOutcome('request of unknown outcome');
      if (!wasDone) return undefined;
      await this.#awaitLateCommits();
      const found = await wasDone();
      return found && { status: 200, body: found };
    });
    this.record.countOperation(kind);
    const isGoneAlready = isRepeat && method === 'DELETE' && reply.status === 404;
    if (reply.status >= 300 && !isGoneAlready && !refusals.includes(reply.status)) {
      throw new Breach('no wrong refusal', `${method} ${path} ${JSON.stringify(body)}: ${describe(reply)}`);
    }
    return { ...reply, isRepeat, isRefused: refusals.includes(reply.status) };
  }

  /** A killed replica's commit may still be on its way. There is one writer at a time, so any other write follows it. */
  #awaitLateCommits() {
    return this.until('a write', () => this.#send(this.#pick(), 'POST', '/berth/v1/join-tokens', { join_token: {} }));
  }

  /** Call straight after a change, with what another replica then showed. */
  expectFresh(what, shown, wanted) {
    this.record.countOutcome('read checked on another replica');
    if (JSON.stringify(shown) === JSON.stringify(wanted)) return;
    throw new Breach('no read is stale', `${what} is ${JSON.stringify(shown)}, not ${JSON.stringify(wanted)}`);
  }

  /** Call with what a resource has come to, long after the changes that should have led to `wanted`. */
  expectKept(what, shown, wanted) {
    if (JSON.stringify(shown) === JSON.stringify(wanted)) return;
    throw new Breach('no write is lost', `${what} is ${JSON.stringify(shown)}, not ${JSON.stringify(wanted)}`);
  }
}
