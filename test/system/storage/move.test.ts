import { copyFileSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, it } from 'vitest';
import { moveToPostgres } from '../../../src/app/storage/move.ts';
import { placeOf } from '../../../src/app/storage/place.ts';
import { httpClient } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { perform } from '../../support/moves.ts';
import { newConnection, testStore } from '../../support/store.ts';
import { workload } from '../../support/workload.ts';
import { outsideHost } from './agent.ts';
import { embeddedCloud, expectThere, fileOf, succeeds } from './rig.ts';

const configFor = (connection) => `[database]\nconnection = ${connection}\n`;
const move = ({ directory }, connection) =>
  moveToPostgres(placeOf({ data: directory, config: [fileOf(configFor(connection))] }, {}));

function edit({ directory }, statement) {
  const db = new Sqlite(join(directory, 'api.sqlite'));
  db.exec(statement);
  db.close();
}

it('moves every database, and tokens, agents and open migrations carry on', async () => {
  const cloud = await embeddedCloud();
  const host = outsideHost('real');
  await host.connect(cloud);
  const onReal = await cloud.admin.boot({ availability_zone: 'nova:real' });
  await host.disconnect();
  await cloud.admin.compute.put(
    '/os-services/disable',
    { host: 'real', binary: 'nova-compute' },
    { 'openstack-api-version': 'compute 2.1' },
  );
  const things = {};
  for (const [kind, make] of Object.entries(await workload(cloud.admin))) things[kind] = await make();
  await cloud.stop();
  // As a week later. The next operation's fence must still be above all of theirs.
  edit(cloud, 'delete from sagas where finished_at is not null');
  // As an older Berth left its directory.
  rmSync(join(cloud.directory, 'cloud-id'));

  const [connection, ofCell] = [await newConnection(), await newConnection()];
  const config = `[cell:cell2]\nconnection = ${ofCell}\n`;
  const printed = await succeeds(
    'database',
    'move',
    '--data',
    cloud.directory,
    '--config',
    fileOf(configFor(connection) + config),
  );
  expect(printed).toMatch(
    /^cell_cell2.sqlite: \d+ rows, and checked\ncell_cell1.sqlite: .*\napi.sqlite: .*\nThe cloud is in PostgreSQL/,
  );
  await expect(cloud.restart()).rejects.toThrow(/its SQLite database is empty. If it is in PostgreSQL/);

  const moved = await cloud.restart({ connection, config });
  await host.connect(moved);
  await expectThere({ admin: { http: httpClient(moved.url, cloud.admin.http.headers) } }, Object.values(things));
  expect((await perform(moved.admin, onReal.id, { 'os-stop': null })).status).toBe('SHUTOFF');
  expect([host.joins, host.guests.get(onReal.id).power]).toEqual([1, 'stopped']);
  expect((await perform(moved.admin, things.openMove.id, { revertResize: null })).status).toBe('ACTIVE');
  await moved.expectClean();

  const inCell = await (await testStore({ connection: ofCell })).cell('cell2');
  expect((await inCell.read((tx) => tx.query('select id from servers', []))).rows).toContainEqual({
    id: things.confirmedMove.id,
  });
});

it('refuses a running cloud and a target that holds another, and can be run again from wherever it stopped', async () => {
  const cloud = await embeddedCloud();
  const server = await cloud.admin.boot();
  const connection = await newConnection();
  const inDirectory = (...names) => join(cloud.directory, ...names);
  await expect(move(cloud, connection)).rejects.toThrow('Another Berth process is using');
  await expect(cloud.restart({ connection })).rejects.toThrow(/PostgreSQL database is empty. It is in SQLite/);

  const other = await startTestCloud();
  await other.stop();
  await expect(move(cloud, other.connection)).rejects.toThrow('berth_api in PostgreSQL holds another cloud');
  await expect(cloud.restart({ connection: other.connection })).rejects.toThrow('the PostgreSQL database holds cloud');

  // The cells are copied, and then the API database fails.
  edit(cloud, 'update flavors set vcpus = vcpus + 4294967296');
  await expect(move(cloud, connection)).rejects.toThrow(/refused table flavors .* out of range/);
  // JSON has no such number, so only reading back shows the loss.
  edit(cloud, 'update flavors set vcpus = vcpus - 4294967296; update share_pools set total_gb = 1e999');
  await expect(move(cloud, connection)).rejects.toThrow(/Table share_pools .* did not read back/);
  edit(cloud, 'update share_pools set total_gb = 10000');
  const isCopiedNow = async () =>
    Object.fromEntries((await move(cloud, connection)).map(({ file, rows }) => [file, rows !== null]));
  expect(await isCopiedNow()).toEqual({ 'cell_cell2.sqlite': false, 'cell_cell1.sqlite': false, 'api.sqlite': true });

  // As if it had been killed just before it put the last file away.
  renameSync(inDirectory('moved-to-postgresql', 'api.sqlite'), inDirectory('api.sqlite'));
  writeFileSync(inDirectory('move-unfinished'), '');
  await expect(cloud.restart()).rejects.toThrow('`berth database move` was cut short');
  expect(await isCopiedNow()).toEqual({ 'api.sqlite': false });
  expect(await isCopiedNow()).toEqual({});
  expect(readdirSync(cloud.directory).filter((name) => /^(api|cell_|move-)/.test(name))).toEqual([]);

  const moved = await cloud.restart({ connection });
  await moved.admin.destroy(server.id);
  await moved.stop();
  copyFileSync(inDirectory('moved-to-postgresql', 'api.sqlite'), inDirectory('api.sqlite'));
  await expect(move(cloud, connection)).rejects.toThrow('or this one at another time');
  expect(existsSync(inDirectory('move-unfinished'))).toBe(false);
});
