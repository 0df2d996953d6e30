import { execFileSync, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Call } from '../src/app/demo/own-client.ts';
import { Replica, parseAddress } from '../src/ovsdb/index.ts';
import { adminOf, cloudFiles, inScratch, percentile, report, requireCleanAudit, whileServing } from './rig.ts';

const [FEW, MANY] = [10, 1000];
const [SAMPLES, NORTHD_SAMPLES, CLIENTS] = [100, 3, 8];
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

/** A cloud with its own OVN, and the router that is changed. */
interface Site {
  readonly ovn: Ovn;
  readonly call: Call;
  readonly external: string;
  readonly router: string;
}

/** It is made and unmade in turn, and each time moves the number of rows in `table` by one. */
interface Change {
  readonly table: string;
  bodies(site: Site): object[];
}

const ROUTE: Change = {
  table: 'Logical_Router_Static_Route',
  bodies: () => [{ routes: [{ destination: '10.9.0.0/16', nexthop: '10.0.0.9' }] }, { routes: [] }],
};

const GATEWAY: Change = {
  table: 'NAT',
  bodies: ({ external }) => [{ external_gateway_info: null }, { external_gateway_info: { network_id: external } }],
};

async function southboundCatchesUp({ ovn }: Site): Promise<void> {
  await ovn.nb.transact([{ op: 'mutate', table: 'NB_Global', where: [], mutations: [['nb_cfg', '+=', 1]] }]);
  await ovn.until(() => [...ovn.nb.rows('NB_Global').values()].every(({ cells }) => cells.sb_cfg === cells.nb_cfg));
}

/** The mean of making and unmaking it. */
async function timeChange(site: Site, change: Change, toSouthbound: boolean): Promise<number> {
  const { ovn, call, router } = site;
  const began = performance.now();
  for (const body of change.bodies(site)) {
    const before = ovn.nb.rows(change.table).size;
    await call('PUT', `/network/v2.0/routers/${router}`, { router: body });
    await ovn.until(() => ovn.nb.rows(change.table).size !== before);
    if (toSouthbound) await southboundCatchesUp(site);
  }
  return (performance.now() - began) / 2;
}

/** The sites take turns, so that a busy machine slows both alike. The first half of the rounds only warms up. */
async function compare(name: string, sites: readonly Site[], change: Change, toSouthbound = false): Promise<void> {
  const rounds = toSouthbound ? NORTHD_SAMPLES : SAMPLES;
  const timed = sites.map((site) => ({ site, samples: new Array<number>() }));
  for (let round = 0; round < 2 * rounds; round++) {
    for (const { site, samples } of timed) samples.push(await timeChange(site, change, toSouthbound));
  }
  const [few = NaN, many = NaN] = timed.map(({ samples }) => percentile(samples.slice(rounds), 0.5));
  const figure = `${few.toFixed(1)} ms with ${FEW} routers, ${many.toFixed(1)} ms with ${MANY}`;
  report(`OVN: ${name}`, `${figure}: ${(many / few).toFixed(2)} times`, toSouthbound ? '' : '2 times');
}

async function fill(ovn: Ovn, call: Call, count: number): Promise<Site> {
  const segment = { 'provider:network_type': 'flat', 'provider:physical_network': 'physnet' };
  const external = await make(call, 'network', { ...segment, 'router:external': true });
  await make(call, 'subnet', { network_id: external, ip_version: 4, cidr: '198.18.0.0/16', enable_dhcp: false });
  const router = await addRouter(call, external);
  let routers = 1;
  async function client(): Promise<void> {
    while (routers++ < count) await addRouter(call, external);
  }
  await Promise.all(Array.from({ length: CLIENTS }, client));
  await ovn.until(() => ovn.nb.rows('NAT').size === count);
  return { ovn, call, external, router };
}

const withSite = (routers: number, work: (site: Site) => Promise<void>): Promise<void> =>
  inScratch(async (directory) => {
    const ovn = ovnIn(directory);
    try {
      await ovn.addGateways();
      const config = `${ovn.config}[DEFAULT]\nagent_down_time = 86400\n`;
      await whileServing(directory, cloudFiles(directory, [], config), async ({ url }) => {
        const call = await adminOf(url);
        await work(await fill(ovn, call, routers));
        await requireCleanAudit(call);
      });
    } finally {
      await ovn.stop();
    }
  });

async function compareAll(sites: readonly Site[]): Promise<void> {
  await compare('an extra route', sites, ROUTE);
  await compare('a gateway on the shared network', sites, GATEWAY);
  const stops = sites.map(({ ovn }) => ovn.startNorthd());
  try {
    await compare('an extra route, through ovn-northd', sites, ROUTE, true);
  } finally {
    await Promise.all(stops.map((stop) => stop()));
  }
}

/** What one change costs, from its request to its row in a real northbound database. Needs Debian's `ovn-central`. */
export const measureOvn = (): Promise<void> =>
  withSite(FEW, (small) => withSite(MANY, (large) => compareAll([small, large])));
