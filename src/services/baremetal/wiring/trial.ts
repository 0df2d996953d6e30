// Plans the cloud's nodes by rules that are not in force, at a bounded cost.
import { groupBy } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import type { Settings } from '../../../base/options.ts';
import {
  assumptionsOf,
  classKey,
  fitting,
  impasseView,
  nicViews,
  notesOnTraits,
  outcomeView,
  planPorts,
  rulesForNode,
  surveyOf,
  vifsOn,
  type InventoryNode,
  type NetworkFacts,
  type Outcome,
  type RuleFile,
  type Vif,
} from '../../../port-rules/index.ts';
import type { ReadTx } from '../../../store/index.ts';
import { countByClass, getNode } from '../db/nodes.ts';
import { findPage, isAmong, when } from '../db/search.ts';
import { nodes, portGroups, ports } from '../db/tables.ts';
import { instanceTraitsOf } from '../model/lifecycle.ts';
import type { Node } from '../model/node.ts';
import { machineOf } from '../model/port.ts';
import type { ruleOptions } from '../rule-source.ts';
import type { World } from '../world.ts';

const MOST_NODES = 1000;
const MOST_MS = 2000;
const NODES_PER_READ = 50;
/** These two bound the work on one node, which cannot be paused. */
const MOST_RULES = 200;
const MOST_FILTER_TEXT = 16_384;
const SHOWN_MISFITS = 10;
const NAMED_NODES = 5;

export type TrialWorld = Pick<World, 'db' | 'networks'> & { readonly settings: Settings<typeof ruleOptions> };

interface DescribedNetwork {
  readonly name?: string;
  readonly tags?: readonly string[];
  readonly physical_networks?: readonly string[];
}

export interface Question {
  /** Without these, each node has those of its instance. */
  readonly traits?: readonly string[];
  /** Text is the name or id of one of the cloud's. */
  readonly networks?: readonly (string | DescribedNetwork)[];
  readonly resource_class?: string;
  /** The one to show in full. */
  readonly node?: string;
}

async function inventoryOf(tx: ReadTx, some: readonly Node[]): Promise<InventoryNode[]> {
  const uuids = some.map(({ uuid }) => uuid);
  const page = { conditions: [isAmong('node_uuid', uuids)] };
  const portsOf = groupBy(await findPage(tx, ports, page), (port) => port.node_uuid);
  const groupsOf = groupBy(await findPage(tx, portGroups, page), (group) => group.node_uuid);
  return some.map((node) => {
    const wiring = { ports: portsOf.get(node.uuid) ?? [], groups: groupsOf.get(node.uuid) ?? [] };
    const parts = [...wiring.ports, ...wiring.groups];
    return {
      uuid: node.uuid,
      name: node.name ?? node.uuid,
      resource_class: node.resource_class,
      driver_info: { default_network_rule: node.driver_info.default_network_rule },
      instanceTraits: instanceTraitsOf(node),
      machine: machineOf(node, wiring),
      labels: new Map(parts.map(({ uuid, name, address }) => [uuid, name ?? address ?? uuid])),
      assumesBonding: false,
    };
  });
}

/** Oldest first. Without `classes`, all nodes. */
async function* nodesOf({ db }: TrialWorld, classes: readonly string[] | undefined): AsyncGenerator<InventoryNode> {
  const conditions = [classes ? isAmong('resource_class', classes) : when(true)];
  let marker: Node | undefined;
  do {
    yield* await db.read(async (tx) => {
      const page = await findPage(tx, nodes, { conditions, marker, limit: NODES_PER_READ });
      marker = page[NODES_PER_READ - 1];
      return inventoryOf(tx, page);
    });
  } while (marker);
}

async function lookUp(world: TrialWorld, tx: ReadTx, { networks = [{}], resource_class: wanted, node }: Question) {
  const facts: NetworkFacts[] = [];
  for (const network of networks) {
    if (typeof network === 'string') facts.push(await world.networks.machinePorts.findNetwork(tx, network));
    else {
      const { name = null, tags = [], physical_networks: physicalNetworks = [] } = network;
      facts.push({ name, tags, physicalNetworks });
    }
  }
  const counts = (await countByClass(tx)).filter(
    ({ name }) => wanted === undefined || (name !== null && classKey(name) === classKey(wanted)),
  );
  const [chosen] = node === undefined ? [] : await inventoryOf(tx, [await getNode(tx, node)]);
  return {
    vifs: vifsOn(facts),
    classes: wanted === undefined ? undefined : counts.flatMap(({ name }) => name ?? []),
    total: counts.reduce((sum, { count }) => sum + count, 0),
    chosen,
  };
}

function detailView({ book, yaml }: RuleFile, outcome: Outcome, vifs: readonly Vif[]) {
  const rules = outcome.rules.map(({ trait, number }) => ({
    trait,
    number,
    ...yaml.positionOf(book.get(trait)?.[number - 1]?.at ?? []),
  }));
  return { ...outcomeView(outcome), nics: nicViews(outcome, vifs), rules };
}

/** Each node is planned as if it were free. `pause` is called between nodes. */
export async function tryRules(world: TrialWorld, file: RuleFile, question: Question, pause: () => Promise<void>) {
  const { vifs, classes, total, chosen } = await world.db.read((tx) => lookUp(world, tx, question));
  const useOverallDefault = world.settings.conductor.trait_based_networking_enable_default_trait;

  function outcomeOf(node: InventoryNode): Outcome {
    const rules = rulesForNode(file, node, question.traits ?? node.instanceTraits, { useOverallDefault });
    if (
      rules.length > MOST_RULES ||
      rules.reduce((sum, { filter }) => sum + filter.text.length, 0) > MOST_FILTER_TEXT
    ) {
      const limit = `${MOST_RULES} rules, with ${MOST_FILTER_TEXT} characters of filters`;
      throw badRequest(`At most ${limit}, may apply to one node here. Choose fewer traits, or use berth rules plan.`);
    }
    return { node, rules, plan: planPorts(node.machine, vifs, rules) };
  }

  const outcomes: Outcome[] = [];
  const end = performance.now() + MOST_MS;
  for await (const node of nodesOf(world, classes)) {
    outcomes.push(outcomeOf(node));
    await pause();
    if (outcomes.length === MOST_NODES || performance.now() > end) break;
  }
  const result = surveyOf(vifs, outcomes);
  const shown = chosen ? outcomeOf(chosen) : (outcomes.find(({ plan }) => 'placements' in plan) ?? outcomes[0]);
  return {
    total: Math.max(total, outcomes.length),
    planned: outcomes.length,
    fitting: fitting(result),
    misfits: result.misfits.slice(0, SHOWN_MISFITS).map(({ impasse, nodes: alike }) => ({
      ...impasseView(impasse),
      count: alike.length,
      nodes: alike.slice(0, NAMED_NODES).map(({ name }) => name),
    })),
    node: shown ? detailView(file, shown, vifs) : null,
    notes: [...notesOnTraits(file, question.traits ?? []), ...assumptionsOf(result, file)],
  };
}
