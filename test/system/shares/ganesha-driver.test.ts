import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { agentBackends } from '../../../src/services/share/backends/agent.ts';
import { WouldLoseData } from '../../../src/services/share/backends/backend.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { fenced, testFleet } from '../../support/fleet.ts';
import { handleOf, isUsable } from '../../support/nfs-handles.ts';
import { NFS_ADDRESS, NFS_ADDRESS_6, SMALL_POOL, startNfsHost } from '../../support/nfs-host.ts';
import { BERTH } from '../../support/programs.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';
import { shareBackendContract } from '../../support/share-backend-contract.ts';

const US = [{ address: NFS_ADDRESS, level: 'rw' }];
let host, backend;
let fence = 0;
const next = () => fenced(++fence);

beforeAll(async () => {
  const { fleet, store, serve } = await testFleet();
  const server = await serve();
  const { join_token } = await ok(server.as('admin', 'admin').post('/berth/v1/join-tokens', { join_token: {} }));
  host = await startNfsHost(server.url, join_token.token);
  writeFileSync(join(host.pool, '.scratch-of-the-operator'), 'kept');
  await host.startAgent();
  [backend] = await agentBackends({ db: store.api, fleet }).backends();
});

const imageOf = ({ id }) => join(host.folderOf(id), 'image.ext4');
const poolEntries = () => readdirSync(join(host.pool, 'berth-shares')).filter((name) => name !== 'lock');
const specOf = (fields) => ({
  ...{ id: randomUUID(), backend: 'ganesha', pool: 'tank', sizeGb: 1, thin: true, clients: US },
  ...fields,
});

/** Holds the file `kept`. */
async function aShare(fields) {
  const share = specOf(fields);
  const { exportLocations } = await backend.create(share, next(), {});
  afterwards(() => backend.remove(share, next()));
  writeFileSync(host.inShare(share.id, 'kept'), share.id);
  return [share, exportLocations[0]];
}

/** As the daemon listed them after its last whole reload. */
function clientsInForce({ id }) {
  const listing = readFileSync(join(host.state, 'ganesha/ganesha.log'), 'utf8').split('Received SIGHUP').at(-2);
  const lines = listing.split(/:Export +\d+ pseudo /).find((part) => part.startsWith(`(/${id})`));
  return [...lines.matchAll(/_CLIENT: (\S+) .*(RWrw|R-r-)/g)].map(([, address, access]) => ({
    address: address.replace('/32', ''),
    level: access === 'RWrw' ? 'rw' : 'ro',
  }));
}

describe('the contract', () => {
  shareBackendContract(() => ({
    backend,
    inspect: (share) =>
      existsSync(imageOf(share))
        ? { sizeGb: Math.round(host.space(share.id).total), clients: clientsInForce(share) }
        : undefined,
    fill: ({ id }, gb) => host.fill(id, gb),
    lose: (share) => rmSync(imageOf(share)),
  }));
});

describe('a share', () => {
  it.each([true, false])('offers its size, and takes it from the pool unless thin is %s', async (thin) => {
    const [share, location] = await aShare({ thin });
    for (const sizeGb of [1, 2, 1]) {
      await backend.resize({ ...share, sizeGb }, next());
      expect((await host.read(location, 'kept')).stdout).toBe(share.id);
      expect(host.space(share.id).free).toBeCloseTo(sizeGb, 1);
      const takenGb = (statSync(imageOf(share)).blocks * 512) / 2 ** 30;
      expect(takenGb).toSatisfy((gb) => (thin ? gb < 0.1 : gb >= sizeGb));
    }
  });

  it('is open to every user, and holds no working device or setuid program', async () => {
    const [{ id }] = await aShare();
    expect(statSync(host.inShare(id)).mode & 0o777).toBe(0o777);
    expect(readdirSync(host.inShare(id))).toEqual(['kept']);
    const { stdout } = await host.run('findmnt', '-no', 'OPTIONS', join(host.folderOf(id), 'mount'));
    expect(stdout).toContain('nosuid,nodev');
  });

  it('lets the first rule that matches decide', async () => {
    const [share, location] = await aShare();
    const [us, everyone, elsewhere, six] = [NFS_ADDRESS, '0.0.0.0/0', '198.51.100.0/24', '::/0'];
    for (const [rules, reads, writes] of [
      [{ [everyone]: 'rw' }, true, true],
      [{ [us]: 'ro', [everyone]: 'rw' }, true, false],
      [{ [us]: 'rw', [everyone]: 'ro' }, true, true],
      [{ [elsewhere]: 'rw', [six]: 'rw' }, false, false],
    ]) {
      const clients = Object.entries(rules).map(([address, level]) => ({ address, level }));
      await backend.setClients({ ...share, clients }, next());
      const done = [await host.read(location, 'kept'), await host.write(location, randomUUID(), 'text')];
      expect([rules, ...done.map(({ code }) => code === 0)]).toEqual([rules, reads, writes]);
    }
  });

  it('shuts out a client that already holds a file handle when its rule goes', async () => {
    const [share] = await aShare();
    const handle = await handleOf(host.nfsSocket, share.id, 'kept');
    expect(await isUsable(host.nfsSocket, handle)).toBe(true);
    await backend.setClients({ ...share, clients: [] }, next());
    expect(await isUsable(host.nfsSocket, handle)).toBe(false);
  });

  it('is not shrunk below the number of its files', async () => {
    const [share, location] = await aShare({ sizeGb: 2 });
    const data = join(host.folderOf(share.id), 'mount/data');
    await host.run('sh', '-c', 'cd "$0" && seq 80000 | xargs touch', data);
    await expect(backend.resize({ ...share, sizeGb: 1 }, next())).rejects.toBeInstanceOf(WouldLoseData);
    expect(readdirSync(host.inShare(share.id))).toHaveLength(80_001);
    expect((await host.read(location, 'kept')).stdout).toBe(share.id);
  });

  it('fails when the daemon does not export it, and disturbs no other', async () => {
    const [[broken], [other, location]] = [await aShare(), await aShare()];
    rmSync(host.inShare(broken.id), { recursive: true });
    await expect(backend.resize({ ...broken, sizeGb: 2 }, next())).rejects.toThrow(/did not export .*No such file/);
    expect((await host.read(location, 'kept')).stdout).toBe(other.id);
  });

  it('leaves nothing behind if the pool cannot hold it', async () => {
    const share = specOf({ pool: 'tiny', thin: false });
    await expect(backend.create(share, next(), {})).rejects.toThrow(/No space left/);
    expect((await host.run('ls', '-A', join(SMALL_POOL, 'berth-shares'))).stdout).toBe('lock\n');
    expect((await backend.pools(next().signal))[1]).toMatchObject({ name: 'tiny', totalGb: 0.12, freeGb: 0.12 });
    await backend.remove(share, next());
  });
});

describe('the agent', () => {
  it('finishes a create and a shrink that it was killed in', async () => {
    const [old, location] = await aShare({ sizeGb: 2 });
    const fresh = specOf();
    afterwards(() => backend.remove(fresh, next()));
    // Each stands in for a tool that has spoilt its image when the power goes.
    const tools = scratchDirectory();
    const script = '#!/bin/sh\n[ "$1" = -V ] && exit\nfor a; do [ -f "$a" ] && : >"$a"; done\nkill -KILL $PPID\n';
    for (const tool of ['mkfs.ext4', 'resize2fs']) writeFileSync(join(tools, tool), script, { mode: 0o755 });

    for (const order of [
      () => backend.create(fresh, next(), {}),
      () => backend.resize({ ...old, sizeGb: 1 }, next()),
    ]) {
      await host.stopAgent();
      await host.startAgent({ env: { PATH: `${tools}:${process.env.PATH}` } });
      const done = order();
      await host.agentEnded();
      expect(poolEntries()).toContainEqual(expect.stringMatching(/^\.scratch-/));
      await host.startAgent();
      await done;
    }
    expect(poolEntries().sort()).toEqual([old.id, fresh.id].sort());
    expect([old, fresh].map(({ id }) => Math.round(host.space(id).total))).toEqual([1, 1]);
    expect((await host.read(location, 'kept')).stdout).toBe(old.id);
    expect(readFileSync(join(host.pool, '.scratch-of-the-operator'), 'utf8')).toBe('kept');
  });

  it.each([
    ['no rights', ['setpriv', '--bounding-set', '-sys_admin'], {}, /takes CAP_SYS_ADMIN\. Run the agent as root/],
    ['no Ganesha', ['env', 'PATH=/nowhere'], {}, /apt install nfs-ganesha nfs-ganesha-vfs/],
    ['a pool that is not there', [], { pool: 'absent' }, /Pool p needs a directory that exists/],
    ['an address of another machine', [], { address: '192.0.2.99' }, /an address of this machine/],
    ['another NFS server', [], {}, /systemctl disable --now nfs-ganesha/],
  ])('refuses to start with %s', async (_, prefix, { pool = 'pool', address = NFS_ADDRESS }, advice) => {
    const directory = scratchDirectory();
    mkdirSync(join(directory, 'pool'));
    const places = ['--state-dir', join(directory, 'state'), '--share-pool', `p=${join(directory, pool)}`];
    const args = [...host.joining, '--no-guests', ...places, '--share-address', address];
    const result = await host.run(...prefix, process.execPath, BERTH, ...args);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(advice) });
  });

  // From here on the daemon is in its grace period, in which no file can be opened.
  it("keeps a client's file handle good through resizes, a crash of the daemon and a reboot", async () => {
    // It leaves its loop device and its export id to the next.
    const [first] = await aShare();
    const stale = await handleOf(host.nfsSocket, first.id, 'kept');
    await backend.remove(first, next());
    const [share] = await aShare();
    const handle = await handleOf(host.nfsSocket, share.id, 'kept');
    expect(await isUsable(host.nfsSocket, stale)).toBe(false);

    async function crashDaemon() {
      const before = host.daemonPid();
      await host.run('sh', '-c', 'kill -KILL "$0"', before);
      await eventually('a new daemon', () => ![before, ''].includes(host.daemonPid()));
      await backend.setClients(share, next());
    }
    async function reboot() {
      await host.reboot();
      await host.startAgent();
    }
    const resize = (sizeGb) => () => backend.resize({ ...share, sizeGb }, next());
    for (const upset of [crashDaemon, resize(2), resize(1), reboot]) {
      await upset();
      expect(await isUsable(host.nfsSocket, handle)).toBe(true);
      expect(await handleOf(host.nfsSocket, share.id, 'kept')).toEqual(handle);
    }
  });

  it('moves its daemon to a new address, which may be IPv6', async () => {
    await host.stopAgent();
    await host.startAgent({ address: NFS_ADDRESS_6 });
    const clients = [NFS_ADDRESS_6, '2001:db8::/64', '::/0'].map((address) => ({ address, level: 'ro' }));
    const [share, location] = await aShare({ clients });
    expect(location).toBe(`[${NFS_ADDRESS_6}]:/${share.id}`);
    expect((await host.run('nfs-ls', `nfs://${NFS_ADDRESS_6}/${share.id}?version=4`)).stdout).toContain('kept');
    const narrow = [{ address: '2001:db8::/112', level: 'rw' }];
    await expect(backend.setClients({ ...share, clients: narrow }, next())).rejects.toThrow(/cannot match 2001/);
    expect(clientsInForce(share)).toHaveLength(4);
  });
});
