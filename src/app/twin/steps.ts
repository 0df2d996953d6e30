import { chunks } from '../../base/collections.ts';
import type { WriteTx } from '../../store/index.ts';
import type { Blueprint } from './blueprint.ts';
import type { Step } from './ledger.ts';
import type { TwinParts } from './twin.ts';

// These decide what each stored name of a step stands for, so a change must come with new names.
const BATCH = 2000;
const SMALL_BATCH = 50;

const writing = (name: string, write: (tx: WriteTx) => Promise<unknown>): Step => ({
  name,
  run: () => Promise.resolve(write),
});

const doing = (name: string, work: () => Promise<void>): Step => ({ name, run: () => work().then(() => undefined) });

/** Each after all that it refers to. */
export function stepsFor(blueprint: Blueprint, parts: TwinParts): Step[] {
  const { identity, placement, images, fleet, networks, baremetal, shares, simulator } = parts;
  const { adoption } = parts.compute;
  return [
    writing('projects', (tx) => identity.adoptProjects(tx, blueprint.projects)),
    writing('providers', (tx) => placement.adoptProviders(tx, blueprint.providers)),
    doing('hosts', () => simulator.declare(blueprint.hosts, blueprint.pools)),
    ...chunks(blueprint.nodes, SMALL_BATCH).map((nodes, at) => ({
      name: `nodes-${at}`,
      async run() {
        await baremetal.adoption.machines(nodes);
        return (tx: WriteTx) => baremetal.adoption.nodes(tx, nodes);
      },
    })),
    ...chunks(blueprint.networks, SMALL_BATCH).map((some, at) =>
      writing(`networks-${at}`, (tx) => networks.adoptNetworks(tx, some)),
    ),
    writing('share-types', (tx) => shares.adoptTypes(tx, blueprint.shareTypes)),
    writing('aggregates', (tx) => adoption.aggregates(tx, blueprint.aggregates)),
    writing('services', (tx) => adoption.services(tx, blueprint.services)),
    writing('flavors', (tx) => adoption.flavors(tx, blueprint.flavors)),
    doing('images', () => images.adoptImages(blueprint.images)),
    writing('groups', (tx) => adoption.groups(tx, blueprint.groups)),
    writing('quotas', (tx) => adoption.charge(tx, blueprint.servers, blueprint.groups)),
    ...chunks(blueprint.servers, BATCH).map((servers, at) => ({
      name: `servers-${at}`,
      async run() {
        const guests = await adoption.records(servers);
        simulator.adoptGuests(guests);
        return async (tx: WriteTx) => {
          await adoption.servers(tx, servers);
          await fleet.simulation.adoptGuests(tx, guests);
        };
      },
    })),
    ...chunks(blueprint.otherClaims, BATCH).map((claims, at) =>
      writing(`claims-${at}`, (tx) => placement.claim(tx, ...claims)),
    ),
  ];
}
