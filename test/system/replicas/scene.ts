import { addRouterFlavor } from '../../support/appliance.ts';
import { sharesOf } from '../../integration/share/share-scene.ts';
import { ok } from '../../support/client.ts';
import { metalRack, onNetworks } from '../../support/metal-servers.ts';

const NODES = 3;

async function addGroup({ compute }, policy) {
  return (await ok(compute.post('/os-server-groups', { server_group: { name: policy, policy } }))).server_group.id;
}

async function addAggregate({ compute }) {
  const { aggregate } = await ok(compute.post('/os-aggregates', { aggregate: { name: 'marked' } }));
  await ok(compute.post(`/os-aggregates/${aggregate.id}/action`, { add_host: { host: 'spare' } }));
  return aggregate.id;
}

/** Makes what the users of a chaos run share, and gives its ids. */
export async function setScene({ admin, appliance }) {
  const rack = await metalRack(admin);
  await Promise.all(Array.from({ length: NODES }, () => rack.add()));
  const routerFlavors = {};
  for (const driver of ['single_node', 'ha', 'dvrha', appliance.name]) {
    routerFlavors[driver] = await addRouterFlavor(admin.network, { driver });
  }
  const flavorFor = (name, vcpus) =>
    admin.addFlavor({ name, vcpus, specs: { [`trait:CUSTOM_${name.toUpperCase()}`]: 'required' } });
  return {
    images: {
      plain: await admin.addImage(),
      old: await admin.addImage({ hw_vif_model: 'e1000' }),
      new: await admin.addImage({ hw_disk_bus: 'scsi' }),
    },
    flavors: {
      any: await admin.addFlavor({ name: 'any', vcpus: 2 }),
      old: await flavorFor('old', 1),
      new: await flavorFor('new', 2),
      metal: rack.flavorRef,
    },
    groups: { apart: await addGroup(admin, 'anti-affinity'), together: await addGroup(admin, 'affinity') },
    network: await admin.addNetwork(),
    metalNetworks: await onNetworks(admin, 'storage', 'web'),
    outside: await admin.addNetwork({ cidr: '203.0.113.0/24', 'router:external': true }),
    routerFlavors,
    shareType: await sharesOf(admin).addType(),
    aggregate: await addAggregate(admin),
    provider: (await ok(admin.placement.post('/resource_providers', { name: 'addresses' }))).uuid,
  };
}
