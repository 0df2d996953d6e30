import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { newUuid } from '../../../src/base/ids.ts';
import { Replica, parseAddress } from '../../../src/ovsdb/index.ts';
import { replicaSettings } from '../../../src/services/network/backends/ovn/databases.ts';
import { operationsFor } from '../../../src/services/network/backends/ovn/differ.ts';
import { NORTHBOUND_COLUMNS } from '../../../src/services/network/backends/ovn/northbound.ts';
import { OwnedRows } from '../../../src/services/network/backends/ovn/owned-rows.ts';
import { must } from '../../support/ovs.ts';
import { spawnProgram } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { soon } from './ovn-cloud.ts';

const SCHEMA = '/usr/share/ovn/ovn-nb.ovsschema';

function serve(directory, name, ...more) {
  const at = (ending) => join(directory, `${name}.${ending}`);
  const flags = [`--remote=punix:${at('sock')}`, `--unixctl=${at('ctl')}`, ...more];
  return spawnProgram('ovsdb-server', [at('db'), ...flags], { env: { OVS_RUNDIR: directory } });
}

async function loneServer() {
  const directory = scratchDirectory();
  await must('ovsdb-tool', ['create', join(directory, 'nb.db'), SCHEMA]);
  return { directory, server: serve(directory, 'nb') };
}

function follow(directory, names, { cloud = newUuid(), ...settings } = {}) {
  const present = new OwnedRows(cloud);
  const addresses = names.map((name) => parseAddress(`unix:${name}.sock`, directory));
  const usual = { database: 'OVN_Northbound', columns: NORTHBOUND_COLUMNS, timeoutMs: 10_000, probeMs: 0 };
  const replica = new Replica(
    { ...usual, addresses, followsLeader: true, ...settings },
    { reset: () => present.clear(), changed: (changes) => present.follow(changes), troubled: () => undefined },
  );
  afterwards(() => replica.stop());
  return { replica, present };
}

const live = (replica) => soon(() => expect(replica.isLive).toBe(true));

const holder = (table, key) => ({ table, key, owner: `network:${key}` });
const HOLDERS = [
  ...['a', 'b'].map((key) => holder('Logical_Switch', key)),
  ...['c', 'd'].map((key) => holder('Port_Group', key)),
];

const word = fc.constantFrom('x', 'y', 'z "\\');
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined });
const aPort = fc.record({
  label: maybe(word),
  owner: fc.constantFrom('port:1', 'router:1'),
  cells: fc.record({
    type: maybe(word),
    enabled: maybe(fc.boolean()),
    tag: maybe(fc.integer({ min: 1, max: 3 })),
    addresses: maybe(fc.array(word)),
    options: maybe(fc.array(fc.tuple(word, word)).map((pairs) => new Map(pairs))),
  }),
  holders: fc.tuple(fc.constantFrom(...HOLDERS.slice(0, 2)), fc.subarray(HOLDERS.slice(2))),
});

function desiredOf(ports) {
  const desired = new Map([['port:1', []], ['router:1', []], ...HOLDERS.map(({ owner }) => [owner, []])]);
  for (const [key, { holders, cells, ...port }] of Object.entries(ports)) {
    const heldBy = holders.flat().map((ref) => [ref, 'ports']);
    desired
      .get(port.owner)
      .push({ ...port, table: 'Logical_Switch_Port', key, cells: { ...cells, name: key }, heldBy });
    for (const [ref] of heldBy) desired.set(ref.owner, [{ ...ref, cells: { name: ref.key }, heldBy: [] }]);
  }
  return desired;
}

it('takes any rows to any others in one transaction, and its copy then equals a fresh one', async () => {
  const { directory } = await loneServer();
  const { replica, present } = follow(directory, ['nb']);
  await live(replica);
  const cellsIn = (copy) =>
    Object.keys(NORTHBOUND_COLUMNS).map((table) => new Map([...copy.rows(table)].map(([id, row]) => [id, row.cells])));
  await fc.assert(
    fc.asyncProperty(fc.dictionary(fc.constantFrom('p', 'q', 'r'), aPort), async (ports) => {
      const desired = desiredOf(ports);
      await replica.transact(operationsFor(present, desired));
      expect(operationsFor(present, desired)).toEqual([]);
      const fresh = follow(directory, ['nb']).replica;
      await fresh.settled();
      await fresh.stop();
      expect(cellsIn(replica)).toEqual(cellsIn(fresh));
      const found = [...fresh.rows('Logical_Switch_Port').values()];
      expect(found.map((row) => row.text('name')).sort()).toEqual(Object.keys(ports).sort());
      for (const row of found) {
        const { cells, holders } = ports[row.text('name')];
        const { type = '', addresses, options } = cells;
        expect(row.cells).toMatchObject({ ...cells, type, addresses: new Set(addresses), options: new Map(options) });
        const holding = ['Logical_Switch', 'Port_Group'].flatMap((table) => [...fresh.rows(table).values()]);
        const names = holding.filter((each) => each.members('ports').has(row.id)).map((each) => each.text('name'));
        expect(names.sort()).toEqual(holders.flat().map(({ key }) => key));
      }
    }),
    { seed: 6, numRuns: 80 },
  );
});

it('makes no port if a group that it counted on has just been deleted', async () => {
  const { replica, present } = follow((await loneServer()).directory, ['nb']);
  await live(replica);
  const port = { owner: 'port:1', cells: {}, holders: [HOLDERS[0], HOLDERS[2]] };
  await replica.transact(operationsFor(present, desiredOf({ p: port })));
  const planned = operationsFor(present, desiredOf({ p: port, q: port }));
  await replica.transact([{ op: 'delete', table: 'Port_Group', where: [] }]);
  await expect(replica.transact(planned)).rejects.toMatchObject({ isStale: true });
});

it('notices a server that hangs, and comes back to it', async () => {
  const { directory, server } = await loneServer();
  const { replica } = follow(directory, ['nb'], { probeMs: 200, timeoutMs: 500 });
  await live(replica);
  process.kill(server.pid, 'SIGSTOP');
  await soon(() => expect(replica.trouble).toMatch(/nb\.sock: it (gave no answer|did not answer)/));
  process.kill(server.pid, 'SIGCONT');
  await live(replica);
  expect(replica.trouble).toBeUndefined();
});

it('says so when an address serves another database', async () => {
  const { replica } = follow((await loneServer()).directory, ['nb'], { database: 'OVN_Southbound' });
  await soon(() => expect(replica.trouble).toContain('it does not serve OVN_Southbound'));
});

it('connects over TLS, and only to a server that its authority signed for', async () => {
  const directory = scratchDirectory();
  const [key, cert, strangerKey, stranger] = ['key', 'cert', 'key2', 'cert2'].map((name) => join(directory, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ovn'.split(' ');
  await must('openssl', [...request, '-keyout', key, '-out', cert]);
  await must('openssl', [...request, '-keyout', strangerKey, '-out', stranger]);
  await must('ovsdb-tool', ['create', join(directory, 'nb.db'), SCHEMA]);
  const tls = ['--remote=pssl:0:127.0.0.1', `--private-key=${key}`, `--certificate=${cert}`, `--ca-cert=${cert}`];
  const [, port] = await serve(directory, 'nb', ...tls).printed(/listening on port (\d+)/);
  function trusting(ovn_nb_ca_cert) {
    const files = { ovn_nb_private_key: key, ovn_nb_certificate: cert, ovn_nb_ca_cert };
    const ovn_nb_connection = [parseAddress(`ssl:127.0.0.1:${port}`, directory)];
    const section = { ...files, ovn_nb_connection, ovsdb_connection_timeout: 10, ovsdb_probe_interval: 0 };
    return follow(directory, [], replicaSettings(section, 'nb')).replica;
  }
  await live(trusting(cert));
  const wary = trusting(stranger);
  await soon(() => expect(wary.trouble).toMatch(/certificate/));
});

it('follows the leader of a cluster', async () => {
  const [directory, names] = [scratchDirectory(), ['one', 'two', 'three']];
  const [file, raft] = [(name) => join(directory, `${name}.db`), (name) => `unix:${join(directory, `${name}.raft`)}`];
  await must('ovsdb-tool', ['create-cluster', file('one'), SCHEMA, raft('one')]);
  for (const name of names.slice(1)) {
    await must('ovsdb-tool', ['join-cluster', file(name), 'OVN_Northbound', raft(name), raft('one')]);
  }
  const [first] = names.map((name) => serve(directory, name));
  for (const name of names) await live(follow(directory, [name]).replica);
  const followers = follow(directory, ['two', 'three']).replica;
  await soon(() => expect(followers.trouble).toMatch(/not the leader.*not the leader/));

  const { replica } = follow(directory, names.toReversed());
  const add = (name) => replica.transact([{ op: 'insert', table: 'Logical_Switch', row: { name } }]);
  await live(replica);
  await add('before');
  await first.kill();
  await live(followers);
  await live(replica);
  await add('after');
  expect([...replica.rows('Logical_Switch').values()].map((row) => row.text('name'))).toEqual(['before', 'after']);
});
