import { execFileSync, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Call } from '../src/app/demo/own-client.ts';
import { Replica, parseAddress } from '../src/ovsdb/index.ts';
import { adminOf, cloudFiles, inScratch, percentile, report, whileServing } from './rig.ts';

const [FEW, MANY] = [10, 1000];
const [SAMPLES, NORTHD_SAMPLES, CLIENTS] = [200, 4, 8];
const COLUMNS = { NAT: ['type'], Logical_Router_Static_Route: ['nexthop'], NB_Global: ['nb_cfg', 'sb_cfg'] };

/** OVN's two databases, with two gateway chassis that have no ovn-controller. */
function ovnIn(directory: string) {
  const env = { ...process.env, OVS_RUNDIR: directory, OVN_RUNDIR: directory };
  const address = (name: string) => `unix:${join(directory, `${name}.sock`)}`;
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { env });
  function daemon(program: string, ...args: string[]): () => Promise<unknown> {
    const child = spawn(program, args, { env, stdio: 'ignore' });
    const exited = once(child, 'exit');
    return () => (child.kill('SIGKILL') ? exited : Promise.resolve());
  }
  const stops = ['nb', 'sb'].map((name) => {
    const file = join(directory, `${name}.db`);
    run('ovsdb-tool', 'create', file, `/usr/share/ovn/ovn-${name}.ovsschema`);
    return daemon('ovsdb-server', file, `--remote=p${address(name)}`);
  });
  const changes = new EventEmitter();
  const settings = {
    database: 'OVN_Northbound',
    columns: COLUMNS,
    followsLeader: false,
    timeoutMs: 60_000,
    probeMs: 0,
  };
  const wake = () => changes.emit('change');
  const nb = new Replica(
    { ...settings, addresses: [parseAddress(address('nb'), directory)] },
    { reset: wake, changed: wake, troubled: wake },
  );
  return {
    nb,
    config: `[ovn]\novn_nb_connection = ${address('nb')}\novn_sb_connection = ${address('sb')}\n`,
    async addGateways() {
      while (!nb.isLive) await delay(100);
      run('ovn-nbctl', `--db=${address('nb')}`, 'init');
      for (const at of [1, 2]) {
        const options =
          'other_config:ovn-cms-options=enable-chassis-as-gw other_config:ovn-bridge-mappings="physnet:br"';
        const line = `chassis-add gw${at} geneve 192.0.2.${at} -- set chassis gw${at} ${options}`;
        run('ovn-sbctl', `--db=${address('sb')}`, ...line.split(' '));
      }
    },
    startNorthd: () => daemon('ovn-northd', `--ovnnb-db=${address('nb')}`, `--ovnsb-db=${address('sb')}`),
    async until(holds: () => boolean) {
      const signal = AbortSignal.timeout(300_000);
      while (!holds()) await once(changes, 'change', { signal });
    },
    stop: () => Promise.all([nb.stop(), ...stops.map((stop) => stop())]),
  };
}

type Ovn = ReturnType<typeof ovnIn>;

async function make(call: Call, kind: string, fields: object): Promise<string> {
  const made = await call<Record<string, { id: string }>>('POST', `/network/v2.0/${kind}s`, { [kind]: fields });
  return made[kind]?.id ?? '';
}

async function addRouter(call: Call, external: string): Promise<string> {
  const network_id = await make(call, 'network', {});
  const subnet_id = await make(call, 'subnet', { network_id, ip_version: 4, cidr: '10.0.0.0/24' });
  const id = await make(call, 'router', { ha: true, external_gateway_info: { network_id: external } });
  await call('PUT', `/network/v2.0/routers/${id}/add_router_interface`, { subnet_id });
  return id;
}

/** Each is made and unmade in turn, and moves the number of rows in `table` by one. */
const changesOn = (external: string) => [
  {
    name: 'an extra route',
    table: 'Logical_Router_Static_Route',
    bodies: [{ routes: [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }] }, { routes: [] }],
  },
  {
    name: 'a gateway on the shared network',
    table: 'NAT',
    bodies: [{ external_gateway_info: null }, { external_gateway_info: { network_id: external } }],
  },
];

type Change = ReturnType<typeof changesOn>[number];

async function southboundCatchesUp(ovn: Ovn): Promise<void> {
  const { nb } = ovn;
  await nb.transact([{ op: 'mutate', table: 'NB_Global', where: [], mutations: [['nb_cfg', '+=', 1]] }]);
  await ovn.until(() => [...nb.rows('NB_Global').values()].every(({ cells }) => cells.sb_cfg === cells.nb_cfg));
}

async function medianOf(ovn: Ovn, put: (body: object) => Promise<unknown>, change: Change, toSouthbound = false) {
  const samples: number[] = [];
  while (samples.length < (toSouthbound ? NORTHD_SAMPLES : SAMPLES)) {
    for (const body of change.bodies) {
      const [before, began] = [ovn.nb.rows(change.table).size, performance.now()];
      await Promise.all([put(body), ovn.until(() => ovn.nb.rows(change.table).size !== before)]);
      if (toSouthbound) await southboundCatchesUp(ovn);
      samples.push(performance.now() - began);
    }
  }
  return percentile(samples, 0.5);
}

async function timeChanges(ovn: Ovn, call: Call, router: string, external: string): Promise<Map<string, number>> {
  const put = (body: object) => call('PUT', `/network/v2.0/routers/${router}`, { router: body });
  const medians = new Map<string, number>();
  for (const change of changesOn(external)) {
    // The first run only warms up, or the smaller cloud would pay for that alone.
    await medianOf(ovn, put, change);
    medians.set(change.name, await medianOf(ovn, put, change));
  }
  const stopNorthd = ovn.startNorthd();
  try {
    await southboundCatchesUp(ovn);
    for (const change of changesOn(external).slice(0, 1)) {
      medians.set(`${change.name}, through ovn-northd`, await medianOf(ovn, put, change, true));
    }
  } finally {
    await stopNorthd();
  }
  return medians;
}

async function compare(ovn: Ovn, call: Call): Promise<void> {
  const segment = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet' };
  const external = await make(call, 'network', { ...segment, 'router:external': true });
  await make(call, 'subnet', { network_id: external, ip_version: 4, cidr: '198.18.0.0/16', enable_dhcp: false });
  const router = await addRouter(call, external);
  let routers = 1;
  async function timeWith(count: number): Promise<Map<string, number>> {
    async function client(): Promise<void> {
      while (routers < count) {
        routers++;
        await addRouter(call, external);
      }
    }
    await Promise.all(Array.from({ length: CLIENTS }, client));
    await ovn.until(() => ovn.nb.rows('NAT').size === count);
    return timeChanges(ovn, call, router, external);
  }
  const [few, many] = [await timeWith(FEW), await timeWith(MANY)];
  for (const [name, small] of few) {
    const large = many.get(name) ?? NaN;
    const figure = `${small.toFixed(1)} ms with ${FEW} routers, ${large.toFixed(1)} ms with ${MANY}`;
    report(`OVN: ${name}`, `${figure}: ${(large / small).toFixed(2)} times`, name.includes('northd') ? '' : '2 times');
  }
  const { findings } = await call<{ findings: unknown[] }>('GET', '/berth/v1/audit');
  if (findings.length > 0) throw new Error(`The audit found ${JSON.stringify(findings)}`);
}

/** What one change costs, from its request to its row in a real northbound database. Needs Debian's `ovn-central`. */
export const measureOvn = (): Promise<void> =>
  inScratch(async (directory) => {
    const ovn = ovnIn(directory);
    try {
      await ovn.addGateways();
      const config = `${ovn.config}[DEFAULT]\nagent_down_time = 86400\n`;
      await whileServing(directory, cloudFiles(directory, [], config), async ({ url }) =>
        compare(ovn, await adminOf(url)),
      );
    } finally {
      await ovn.stop();
    }
  });
