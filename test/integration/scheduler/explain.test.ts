import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { hostGroup, startTestCloud } from '../../support/cloud.ts';
import { explainAs } from '../../support/explain.ts';
import { addVif, availableNode } from '../../support/provisioning.ts';

describe('berth explain', () => {
  let admin, tenant, flavorRef, url;

  beforeAll(async () => {
    const hosts = [
      { name: 'big', vif_models: ['virtio'] },
      { name: 'small', vcpus: 8 },
    ].map((fields) => hostGroup({ ...fields, gateway: true }));
    ({ admin, url } = await startTestCloud({ hosts }));
    tenant = await admin.addUser('member', 'tenant');
    flavorRef = await admin.addFlavor();
  });

  const explain = (user, ...words) => explainAs(url, user, ...words);

  it('finds a server by its exact name or its id, and shows hosts only to an admin', async () => {
    const name = 'wéb (1)+ & co.';
    const { id } = await tenant.boot({ name, flavorRef });
    await tenant.boot({ name: `${name}2`, flavorRef });
    const report = await explain(admin, name);
    expect(report).toContain(
      `server ${name} (${id})\nPlaced on big (simulated, cell cell1, zone nova): the best of the 2`,
    );
    expect(report).toMatch(/\* big \(simulated\) +3\.000/);
    expect(await explain(tenant, name)).toContain('Placed on a host (simulated, zone nova)');
    expect(await explain(tenant, id)).not.toMatch(/big|small/);
    expect(JSON.parse(await explain(admin, id.toUpperCase(), '--json'))).toEqual(
      await ok(admin.berth.get(`/decisions/${id}`)),
    );
  });

  const addRouter = async (user, router) => (await ok(user.network.post('/routers', { router }))).router;

  it("says how a router stands, why its driver and why its hosts, and keeps the hosts' names from a tenant", async () => {
    const made = await ok(admin.network.post('/service_profiles', { service_profile: { driver: 'ha' } }));
    const fields = { name: 'gold', service_type: 'L3_ROUTER_NAT', service_profiles: [made.service_profile.id] };
    const { flavor } = await ok(admin.network.post('/flavors', { flavor: fields }));
    const { id } = await addRouter(tenant, { name: 'é & dge', flavor_id: flavor.id });
    const [whole, own] = [await explain(admin, 'é & dge'), await explain(tenant, 'é & dge')];
    expect(whole).toMatch(/It is now on (big|small) \(active\), (big|small) \(standby\)\./);
    expect(whole).toMatch(
      /Why this driver:\n {2}Given to the driver ha \(profile [^]*Why these gateways:\n.*(big|small)/,
    );
    expect(own).toContain(`router é & dge (${id})\nIts status is ACTIVE.`);
    expect(own).toContain('Given to the driver ha: the only service profile of flavor gold');
    expect(own).toContain('Placed on a gateway (simulated, zone nova): of the 2 that fit');
    expect(own).not.toMatch(/big|small|Earlier/);

    // More changes of host than the API lists.
    const paths = (await ok(admin.network.get('/agents'))).agents.map((agent) => `/agents/${agent.id}/l3-routers`);
    for (let round = 0; round < 10; round++) {
      await ok(admin.network.delete(`${paths[0]}/${id}`));
      await ok(admin.network.post(paths[0], { router_id: id }));
    }
    for (const path of paths) await ok(admin.network.delete(`${path}/${id}`));
    const stranded = await explain(tenant, id);
    expect(stranded).toMatch(/Its status is ERROR\. It has no gateway host\.[^]*Why this driver:/);
    expect(stranded).toContain('Why these gateways:\n  Left without a gateway: an operator took the router off');
    expect(stranded).not.toMatch(/big|small/);

    await ok(tenant.network.put(`/routers/${id}`, { router: { admin_state_up: false, flavor_id: null } }));
    expect(await explain(tenant, id)).not.toContain('Why these gateways');
    await ok(tenant.network.delete(`/routers/${id}`));
    expect(await explain(tenant, id)).toContain('It has been deleted.');
  });

  it("prefers the caller's own project, and does not guess between a server and a router", async () => {
    const [server] = [await admin.boot({ name: 'both', flavorRef }), await addRouter(tenant, { name: 'both' })];
    expect(await explain(admin, 'both')).toContain(`server both (${server.id})`);
    const router = await addRouter(admin, { name: 'both' });
    await expect(explain(admin, 'both')).rejects.toThrow(
      `2 servers and routers are named both. Give one of their ids:\n  ${server.id}  server\n  ${router.id}  router`,
    );
  });

  it('shows a reschedule with its cause', async () => {
    const { id } = await admin.boot({ imageRef: await admin.addImage({ hw_vif_model: 'e1000' }) });
    expect(await explain(admin, id)).toMatch(/Reschedules\n {2}Failed on big: .*e1000.*\n {4}Moved to small/);
  });

  it("keeps an image's control characters from the terminal", async () => {
    const { id } = await admin.boot({ imageRef: await admin.addImage({ 'trait:CUSTOM_A': '\u001b[2J' }) });
    expect(await explain(admin, id)).toContain('trait:CUSTOM_A=\uFFFD[2J has no effect');
  });

  it("tells where a node's VIFs are and what has failed, to those who may see the node", async () => {
    const node = await availableNode(admin, {
      node: { name: 'n1' },
      groups: [{}],
      ports: [{ group: 0 }, { group: 0 }],
    });
    const network = await admin.addNetwork({ name: 'web' });
    const [attached, refused] = [await addVif(admin, network), await addVif(admin, network)];
    await ok(node.attach(attached));
    expect((await node.attach(refused)).status).toBe(400);
    await node.set('/instance_info/traits', ['CUSTOM_ABSENT']);

    const report = await explain(admin, 'n1');
    const addresses = node.ports.map(({ address }) => address);
    expect(report).toContain(`node n1 (${node.uuid})\nIt is in state "available".`);
    expect(report).toContain(`${attached} is on the static active-backup bond of ${addresses.join(', ')}`);
    expect(report).toMatch(/Validation fails\n.*missing traits CUSTOM_ABSENT/);
    expect(report).toContain(`Failed to attach VIF ${refused}: No port can carry`);
    expect(JSON.parse(await explain(admin, node.uuid, '--json')).node.vifs).toMatchObject([
      { id: attached, addresses },
    ]);
    await expect(explain(tenant, 'n1')).rejects.toThrow('No server, router, share or node is named n1.');
    await expect(explain(admin, 'detail')).rejects.toThrow('No server, router, share or node is named detail.');
  });

  it('lists the ids behind an ambiguous name, and says when there is nothing to explain', async () => {
    const twins = await Promise.all([1, 2].map(() => admin.boot({ name: 'twin' })));
    const { message } = await explain(admin, 'twin').catch((error) => error);
    for (const part of ['2 servers are named twin', twins[0].id, twins[1].id]) expect(message).toContain(part);
    await expect(explain(tenant, 'twin')).rejects.toThrow('No server, router, share or node is named twin.');
    await expect(explain(tenant, twins[0].id)).rejects.toThrow(`No decision about ${twins[0].id} is on record.`);
  });
});
