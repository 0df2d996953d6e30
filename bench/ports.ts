import { stringify } from 'yaml';
import {
  parseRuleFile,
  planPorts,
  rulesFor,
  survey,
  type InventoryNode,
  type Machine,
  type PortFacts,
  type Vif,
} from '../src/port-rules/index.ts';
import { percentile, report } from './rig.ts';

const TRAIT = 'CUSTOM_BENCH';
const NODES = 10_000;

const times = <T>(count: number, make: (at: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));

const machineOf = (count: number, fields: (at: number) => Partial<PortFacts>): Machine => ({
  groups: [],
  ports: times(count, (at) => ({
    id: `port-${at}`,
    kind: 'port',
    address: null,
    vendor: 'purple',
    category: null,
    physicalNetwork: null,
    extra: {},
    groupId: null,
    pxeEnabled: true,
    mayBond: true,
    isCabled: true,
    ...fields(at),
  })),
});

const vifsOf = (count: number): Vif[] =>
  times(count, (at) => ({ id: `vif-${at}`, network: { name: `net-${at}`, tags: ['tenant'], physicalNetworks: [] } }));

const bond = (filter: string, counts = {}) => ({ action: 'group_and_attach_ports', filter, ...counts });
const fileOf = (rules: readonly object[]) => parseRuleFile(stringify({ [TRAIT]: rules }), 'the rules');

/** They are read for every port and VIF, and fail only at their last condition. */
const decoys = (count: number) =>
  times(count, (at) =>
    bond(`network.tags == 'tenant' && (port.vendor =~ 'p' || port.is_port) && port.category == 'c${at}'`),
  );

const mixed = machineOf(32, (at) => ({ vendor: at < 8 ? 'purple' : 'green', physicalNetwork: `fabric-${at % 2}` }));

const CASES = [
  {
    name: 'Plan 8 VIFs on 32 ports, by the last of 100 rules',
    machine: mixed,
    vifs: vifsOf(8),
    rules: [...decoys(99), bond('port.is_port', { max_count: 4 })],
    fits: true,
    target: '5 ms',
  },
  {
    // The first VIFs would take every port, and the last two can only use the oldest.
    name: 'The same, with backtracking',
    machine: mixed,
    vifs: vifsOf(8),
    rules: [...decoys(98), bond("network.name < 'net-6'"), bond("port.vendor == 'purple'", { min_count: 4 })],
    fits: true,
    target: '5 ms',
  },
  {
    name: 'Refuse 32 bonds on 63 identical ports',
    machine: machineOf(63, () => ({})),
    vifs: vifsOf(32),
    rules: [...decoys(98), bond('port.is_port', { min_count: 3 }), bond("port.vendor == 'purple'")],
    fits: false,
    target: '50 ms',
  },
];

function timed(work: () => void): number {
  const began = performance.now();
  work();
  return performance.now() - began;
}

function measureFleet(): void {
  const file = fileOf([
    bond("port.vendor == 'purple' && network.name == 'net-0'", { max_count: 2 }),
    bond("port.vendor == 'green' && network.name != 'net-0'"),
    { action: 'attach_port', filter: "port.vendor == 'green' && network.name != 'net-0'" },
  ]);
  const nodes = times<InventoryNode>(NODES, (number) => ({
    uuid: null,
    name: `node-${number}`,
    resource_class: null,
    driver_info: {},
    instanceTraits: [],
    machine: machineOf(8, (at) => ({ vendor: at < (number % 50 === 0 ? 1 : 3) ? 'purple' : 'green' })),
    labels: new Map(),
    assumesBonding: false,
  }));
  const took = timed(() => {
    const { misfits } = survey(file, nodes, vifsOf(3), [TRAIT]);
    if (misfits.length !== 1 || misfits[0]?.nodes.length !== NODES / 50) throw new Error('One in 50 should not fit.');
  });
  report(`Check ${NODES} nodes of 8 ports for 3 VIFs, with backtracking`, `${took.toFixed(0)} ms`, '2000 ms');
}

/** The planner alone, on facts that are in memory. */
export function measurePorts(): void {
  measureFleet();
  for (const { name, machine, vifs, rules, fits, target } of CASES) {
    const { book } = fileOf(rules);
    const samples = times(300, () =>
      timed(() => {
        const plan = planPorts(machine, vifs, rulesFor(book, [TRAIT]));
        const isRight = 'impasse' in plan ? !fits && plan.impasse.kind === 'no-fit' : fits;
        if (!isRight) throw new Error(`${name}: the outcome is wrong.`);
      }),
    );
    const [median, slow] = [0.5, 0.99].map((share) => percentile(samples, share).toFixed(1));
    report(name, `${median ?? ''} ms median, ${slow ?? ''} ms p99`, target);
  }
}
