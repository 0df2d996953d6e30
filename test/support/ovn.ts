import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './cloud-user.ts';
import { must } from './ovs.ts';
import { spawnProgram } from './programs.ts';
import { afterwards, scratchDirectory } from './scope.ts';

const DATABASES = ['nb', 'sb'];

/** OVN's two databases and ovn-northd, on sockets in a scratch directory. */
export async function startOvnCentral() {
  const directory = scratchDirectory();
  const at = (name) => join(directory, name);
  const env = { OVS_RUNDIR: directory, OVN_RUNDIR: directory };
  const connectionOf = (name) => `unix:${at(`${name}.sock`)}`;
  const servers = new Map();
  // A database that one test starts again has to outlive that test.
  const cleanups = [];
  afterwards(() => Promise.all(cleanups.map((cleanup) => cleanup())));
  const daemon = (program, args) => spawnProgram(program, args, { env, atEnd: (cleanup) => cleanups.push(cleanup) });

  async function startDatabase(name) {
    if (servers.has(name)) return;
    if (!existsSync(at(`${name}.db`))) {
      await must('ovsdb-tool', ['create', at(`${name}.db`), `/usr/share/ovn/ovn-${name}.ovsschema`]);
    }
    const flags = [`--remote=p${connectionOf(name)}`, `--unixctl=${at(`${name}.ctl`)}`];
    servers.set(name, daemon('ovsdb-server', [at(`${name}.db`), ...flags]));
    await eventually(`the ${name} database to listen`, () => existsSync(at(`${name}.sock`)));
  }

  async function stopDatabase(name) {
    await servers.get(name)?.kill();
    servers.delete(name);
    rmSync(at(`${name}.sock`), { force: true });
  }

  const toolFor =
    (name) =>
    (line, ...words) =>
      must(`ovn-${name}ctl`, [`--db=${connectionOf(name)}`, '--timeout=30', ...line.split(' '), ...words], env);
  const [nbctl, sbctl] = DATABASES.map(toolFor);
  const [nbConnection, sbConnection] = DATABASES.map(connectionOf);

  await Promise.all(DATABASES.map(startDatabase));
  await Promise.all([nbctl('init'), sbctl('init')]);
  const northd = daemon('ovn-northd', [`--ovnnb-db=${nbConnection}`, `--ovnsb-db=${sbConnection}`]);

  return {
    directory,
    nbConnection,
    sbConnection,
    /** The `[ovn]` section that points Berth here. */
    settings: { ovn_nb_connection: nbConnection, ovn_sb_connection: sbConnection },
    northd,
    /** Each splits its first argument at spaces, and passes on the others as they are. */
    nbctl,
    sbctl,
    /** Each takes `nb`, `sb`, or nothing for both. The rows are kept. */
    stop: (only) => Promise.all((only ? [only] : DATABASES).map(stopDatabase)),
    start: (only) => Promise.all((only ? [only] : DATABASES).map(startDatabase)),
  };
}
