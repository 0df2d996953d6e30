import { expect } from 'vitest';
import { addType, askForShare, api as shareApi } from '../integration/share/administration.ts';
import { ok } from './client.ts';
import { eventually } from './cloud-user.ts';

export const healthOf = async (user) => {
  const { status, body } = await user.http.get('/healthz');
  return `${status} ${body.status}`;
};

/** Keeps making things in every service, and remembers which were acknowledged. The cloud needs a host and a pool. */
export async function busyUser(admin) {
  const type = await addType(admin);
  await ok(admin.network.put(`/quotas/${admin.projectId}`, { quota: { network: -1 } }));
  await ok(shareApi(admin).put(`/quota-sets/${admin.projectId}`, { quota_set: { shares: -1 } }));
  await admin.boot();
  let serial = 0;
  const bulky = { description: 'x'.repeat(255) };
  /** By the path that shows one. */
  const makers = {
    '/compute/v2.1/servers': () => admin.create({ user_data: 'QUFB'.repeat(10_000) }),
    '/share/v2/shares': () => askForShare(admin, type),
    '/network/v2.0/networks': () => admin.network.post('/networks', { network: bulky }),
    '/identity/v3/projects': () => admin.identity.post('/projects', { project: { name: `p${++serial}` } }),
    '/image/v2/images': () => admin.image.post('/images', bulky),
    '/placement/resource_providers': () => admin.placement.post('/resource_providers', { name: `p${++serial}` }),
    '/baremetal/v1/nodes': () =>
      admin.http.at('/baremetal/v1', 'baremetal 1.50').post('/nodes', { driver: 'fake-hardware' }),
  };
  const acknowledged = [];

  /** Asks every service at once, and says how many refused. Any refusal but 503 fails the test. */
  async function round() {
    const replies = Object.entries(makers).map(async ([path, make]) => {
      const { status, body } = await make();
      if (status === 503) return 1;
      expect(status, `${path}: ${JSON.stringify(body)}`).toBeLessThan(300);
      const [wrapped] = Object.values(body);
      acknowledged.push(`${path}/${body.uuid ?? body.id ?? wrapped.id}`);
      return 0;
    });
    return (await Promise.all(replies)).reduce((sum, refused) => sum + refused);
  }

  return {
    round,
    untilAllRefuse: () =>
      eventually('every service to refuse', async () => (await round()) === Object.keys(makers).length),
    untilNoneRefuses: () => eventually('every service to recover', async () => (await round()) === 0),

    /** What was under way at the fault may have ended in error, but what came after it must not. */
    async expectNothingLost(user = admin) {
      await eventually('every operation', async () => (await user.operations()).length === 0);
      const statuses = new Set();
      for (const path of acknowledged) {
        const { status, body } = await user.http.get(path);
        expect(status, path).toBe(200);
        if (body.server ?? body.share) statuses.add((body.server ?? body.share).status);
      }
      expect((await ok(user.berth.get('/audit'))).findings).toEqual([]);
      expect([...statuses]).toEqual(expect.arrayContaining(['ACTIVE', 'available']));
    },
  };
}
