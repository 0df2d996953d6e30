import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, it } from 'vitest';
import { systemClock } from '../../../src/base/clock.ts';
import { seededRandom } from '../../../src/base/random.ts';
import { openStore } from '../../../src/store/index.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { CROSS_CELL, HOST, boundHosts, claimsOf, perform, temporaryImages } from '../../support/moves.ts';
import { serveBerth } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { simulatedAgent } from '../../support/simulated-agent.ts';
import { newConnection } from '../../support/store.ts';
import { THOROUGH } from '../../support/thorough.ts';
import { simulatedRecords } from '../../support/simulated-records.ts';
import { Crowd } from './crowd.ts';

/** PostgreSQL waits out a lease after each kill: `BERTH_TEST_ENGINE=postgresql npx vitest run --project system kill`. */
const ENGINE = process.env.BERTH_TEST_ENGINE ?? 'sqlite';
const SEED = Number(process.env.BERTH_TEST_SEED ?? 1);

const FULL_COUNT = 200;
const MOVES_TO_CUT = THOROUGH ? FULL_COUNT : 60;
const AGENT_ORDERS_TO_CUT = THOROUGH ? 10 : 4;
const MOVERS = 48;
const SERVERS = 72;

const STEPS_TO_CUT = [
  'server.move leave-source',
  'server.move enter-target',
  'server.confirm-move clear-source',
  'server.revert-move leave-target',
  'server.revert-move enter-source',
];
const OUTCOMES = [
  'confirmResize of ACTIVE',
  'confirmResize of SHUTOFF',
  'deleted in VERIFY_RESIZE',
  'deleted on the way',
  'migrated across cells',
  'migrated within a cell',
  'resized across cells',
  'resized on its host',
  'resized within a cell',
  'revertResize of ACTIVE',
  'revertResize of SHUTOFF',
];

const roomy = (name, cell, delay_ms) => hostGroup({ name, cell, delay_ms, vcpus: 512, memory_mb: 2 ** 20 });
const IN_PROCESS = [
  roomy('quick-a', 'a', 0),
  roomy('slow-a', 'a', 40),
  roomy('quick-b', 'b', 0),
  roomy('slow-b', 'b', 40),
];
const WITH_AGENT = [roomy('agent-a', 'a', 80), roomy('agent-b', 'b', 80)];

const CONFIG = `[DEFAULT]
allow_resize_to_same_host = true
[quota]
instances = 999
cores = 999
ram = 999999
[filter_scheduler]
host_subset_size = 6
[oslo_policy]
policy_file = policy.yaml
`;

/** `berth serve`, which comes back on the same port, since the agents know no other. */
async function controlPlane() {
  const directory = scratchDirectory();
  const connection = await newConnection(ENGINE);
  const file = (name, text) => (writeFileSync(join(directory, name), text), join(directory, name));
  file('policy.yaml', JSON.stringify(CROSS_CELL));
  const args = [
    ...['--fleet', file('fleet.yaml', JSON.stringify({ hosts: IN_PROCESS }))],
    ...['--config', file('berth.conf', CONFIG + (connection ? `[database]\nconnection = ${connection}\n` : ''))],
  ];
  const plane = {
    server: await serveBerth(args, { directory }),
    up: Promise.resolve(),
    /** Reads a database as the kill left it. */
    async query(statement, cell) {
      const store = await openStore({ directory, connection, clock: systemClock, log: testLog() });
      const db = cell ? await store.cell(cell) : store.api;
      const { rows } = await db.read((tx) => sql.raw(statement).execute(tx.kysely));
      await store.close();
      return rows;
    },
    /** Gives the operations that the kill cut short. */
    killAndRestart() {
      return (plane.up = plane.server.kill('SIGKILL').then(async () => {
        const cut = await plane.query('select name, step, input from sagas where finished_at is null');
        plane.server = await serveBerth(args, { directory, listen: new URL(plane.server.url).host });
        return cut;
      }));
    },
    guests() {
      return simulatedRecords(directory, 'guests');
    },
  };
  return plane;
}

/** Every fourth is stopped. */
async function bootServers(admin, flavorRef) {
  const networks = [{ uuid: await admin.addNetwork() }];
  const boots = Array.from({ length: SERVERS }, async (_, at) => {
    const booted = await admin.boot({ flavorRef, networks });
    const running = at % 4 > 0;
    const { id, status, [HOST]: host } = running ? booted : await perform(admin, booted.id, { 'os-stop': null });
    return [id, { id, status, host, vcpus: 1, running, boots: 1 }];
  });
  return new Map(await Promise.all(boots));
}

it(`finishes ${MOVES_TO_CUT} moves that kill -9 cuts short, with no operator and no leak`, async () => {
  const plane = await controlPlane();
  const admin = await plane.server.login();
  const agents = await Promise.all(WITH_AGENT.map((group) => simulatedAgent(admin, plane.server.url, group)));
  const flavors = { 1: await admin.addFlavor(), 2: await admin.addFlavor({ vcpus: 2, ram: 1024 }) };
  const cellOf = new Map([...IN_PROCESS, ...WITH_AGENT].map(({ name, cell }) => [name, cell]));
  const crowd = new Crowd({ admin, flavors, cellOf, whenUp: () => plane.up });
  crowd.servers = await bootServers(admin, flavors[1]);

  const cut = { moves: new Set(), steps: new Set(), orders: 0, kills: 0 };
  // Chance decides what a kill meets, so a short run goes on until it has met everything.
  const hasMetAll = () =>
    STEPS_TO_CUT.every((step) => cut.steps.has(step)) && OUTCOMES.every((each) => crowd.tally[each]);
  const hasCutEnough = () => cut.moves.size >= (hasMetAll() ? MOVES_TO_CUT : 2 * FULL_COUNT);
  async function keepKilling(random) {
    while (!crowd.stopping && (!hasCutEnough() || cut.orders < AGENT_ORDERS_TO_CUT)) {
      const agent = agents[cut.kills++ % agents.length];
      const [first, second] = [crowd.ended + 5 + random() * 15, crowd.ended + 25 + random() * 30];
      await eventually('an order in hand', () => crowd.stopping || (crowd.ended >= first && agent.inHand().length > 0));
      await agent.kill();
      cut.orders += agent.inHand().length;
      await agent.start();

      await eventually('more moves to end', () => crowd.stopping || crowd.ended >= second);
      if (hasCutEnough()) continue;
      for (const { name, step, input } of await plane.killAndRestart()) {
        cut.steps.add(`${name} ${step}`);
        if (name !== 'server.delete') cut.moves.add(JSON.parse(input).moveId);
      }
    }
  }

  const idle = [...crowd.servers.keys()];
  const parties = [
    ...Array.from({ length: MOVERS }, (_, at) => crowd.keepMoving(idle, seededRandom(SEED * 1000 + at))),
    crowd.keepListing(),
    keepKilling(seededRandom(SEED)),
  ].map((party) => party.finally(() => (crowd.stopping = true)));
  await Promise.allSettled(parties);
  await Promise.all(parties);
  if (process.env.BERTH_TEST_SEED) console.log({ ...cut, moves: cut.moves.size }, crowd.tally, { lists: crowd.lists });

  expect(cut.moves.size).toBeGreaterThanOrEqual(MOVES_TO_CUT);
  expect([...cut.steps]).toEqual(expect.arrayContaining(STEPS_TO_CUT));
  expect(Object.keys(crowd.tally).sort()).toEqual(OUTCOMES);
  expect(crowd.lists).toBeGreaterThan(cut.kills);

  const servers = [...crowd.servers.values()];
  expect((await ok(admin.compute.get('/servers'))).servers).toHaveLength(servers.length);
  expect((await ok(admin.network.get('/ports'))).ports).toHaveLength(servers.length);
  for (const { id, host, vcpus } of servers) {
    expect(await claimsOf(admin, id)).toEqual({ [host]: { VCPU: vcpus, MEMORY_MB: 512 * vcpus, DISK_GB: 1 } });
    expect(await boundHosts(admin, id)).toEqual([host]);
  }
  const { usages } = await ok(admin.placement.get(`/usages?project_id=${admin.projectId}`));
  expect(usages).toEqual({ INSTANCE: expect.objectContaining({ consumer_count: servers.length }) });
  const { migrations } = await ok(admin.compute.get('/os-migrations?status=error'));
  expect(migrations.filter(({ instance_uuid }) => crowd.servers.has(instance_uuid))).toEqual([]);
  expect(await temporaryImages(admin)).toEqual([]);
  expect(await plane.server.berth('audit')).toEqual({ code: 0, stdout: 'The audit is clean.\n', stderr: '' });

  // The hypervisors and the cells are also read directly, so that the verdict does not rest on the audit.
  await Promise.all([plane.server.kill('SIGKILL'), ...agents.map((agent) => agent.kill())]);
  const guests = [plane, ...agents].flatMap((hosts) => hosts.guests());
  expect(guests.map(([id, { power, boots, kept }]) => [id, power === 'running', boots, kept]).sort()).toEqual(
    servers.map(({ id, running, boots }) => [id, running, boots, undefined]).sort(),
  );
  for (const cell of ['a', 'b']) {
    const records = await plane.query('select id from servers where deleted_at is null', cell);
    const mapped = servers.filter(({ host }) => cellOf.get(host) === cell);
    expect(records.map(({ id }) => id).sort()).toEqual(mapped.map(({ id }) => id).sort());
  }
  expect(await plane.query('select port_id from network_port_bindings where active = 0')).toEqual([]);
});
