import { setTimeout as delay } from 'node:timers/promises';
import { User } from './user.ts';

const TOKENS = '/identity/v3/auth/tokens';
const DOMAIN = { id: 'default' };
const LOGIN = {
  identity: { methods: ['password'], password: { user: { name: 'admin', domain: DOMAIN, password: 'secret' } } },
  scope: { project: { name: 'admin', domain: DOMAIN } },
};

/** Changes what each replica keeps in memory: tokens, the host directory and the placement index. */
export class Operator extends User {
  async step() {
    await this[this.pick(['revokeToken', 'markAggregate', 'resizeInventory'])]();
    // These are quick, and would crowd out the five features.
    await delay(500);
  }

  async revokeToken() {
    const token = (await this.client.change('token issue', 'POST', TOKENS, { auth: LOGIN })).headers.get(
      'x-subject-token',
    );
    const status = async () => (await this.client.read('/compute/v2.1/flavors', { 'x-auth-token': token })).status;
    // Several times, so that the other replicas remember it.
    for (let uses = 0; uses < 3; uses++) this.client.expectFresh('a new token', await status(), 200);
    await this.client.change('token revoke', 'DELETE', TOKENS, undefined, { headers: { 'x-subject-token': token } });
    this.client.expectFresh('a revoked token', await status(), 401);
  }

  async markAggregate() {
    const [path, zone] = [`/compute/v2.1/os-aggregates/${this.scene.aggregate}`, this.newName()];
    await this.client.change('aggregate zone', 'PUT', path, { aggregate: { availability_zone: zone } });
    const { availabilityZoneInfo: zones } = await this.client.get('/compute/v2.1/os-availability-zone');
    const names = zones.map(({ zoneName }) => zoneName).filter((name) => name !== 'nova');
    this.client.expectFresh('the list of zones', names, [zone]);
  }

  async resizeInventory() {
    const path = `/placement/resource_providers/${this.scene.provider}/inventories`;
    const before = await this.client.get(path);
    const total = (before.inventories.IPV4_ADDRESS?.total ?? 0) + 1;
    const isDone = async () => (await this.client.get(path)).inventories.IPV4_ADDRESS?.total === total;
    const body = { ...before, inventories: { IPV4_ADDRESS: { total } } };
    await this.client.change('inventory change', 'PUT', path, body, { wasDone: isDone });
    const found = await this.client.get(`/placement/allocation_candidates?resources=IPV4_ADDRESS:${total}`);
    this.client.expectFresh('the count of candidates', found.allocation_requests.length, 1);
  }
}
