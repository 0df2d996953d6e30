// The routes run the bundle's rehearser, as the commands that they are compared with run the bundle.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { connect } from '../../../src/cli/cloud-client/client.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { CloudError } from '../../../src/client/cloud-error.ts';
import { takeSnapshot } from '../../../src/snapshot/index.ts';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { hostGroup } from '../../support/cloud.ts';
import { HOST, movingCloud } from '../../support/moves.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

const SLOW_PROJECT = 'f'.repeat(32);

/** It never ends for one project, and first tells which process is stuck. */
const plugin = (pidFile) => `
  import { writeFileSync } from 'node:fs';
  export default { filters: [{ name: 'picky', prepare({ projectId }) {
    if (projectId === '${SLOW_PROJECT}') for (writeFileSync(${JSON.stringify(pidFile)}, String(process.pid)); ; );
    return (host) => (host.name === 'new-3' ? 'are shunned' : undefined);
  } }] };`;

let cloud, admin, files, berth, servers;

beforeAll(async () => {
  const directory = scratchDirectory();
  files = Object.fromEntries(['pid', 'picky.mjs', 'a.conf', 'plan.json'].map((name) => [name, join(directory, name)]));
  const config = `[filter_scheduler]\nplugins = ${files['picky.mjs']}\n`;
  writeFileSync(files['picky.mjs'], plugin(files.pid));
  writeFileSync(files['a.conf'], config);
  const hosts = [
    hostGroup({ name: 'old', cell: 'old', vcpus: 8, traits: ['CUSTOM_OLD'] }),
    hostGroup({ name: 'new', cell: 'new', vcpus: 8, count: 3, allocation_ratio: { VCPU: 2 } }),
  ];
  cloud = await movingCloud({ hosts, config });
  ({ admin } = cloud);
  const env = { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile, OS_CLOUD: 'berth' };
  berth = (line, ...more) => runProgram(BERTH, [...line.split(' '), ...more], { env });
  const specs = { 'trait:CUSTOM_OLD': 'required' };
  await admin.addFlavor({ name: 'next', vcpus: 4 });
  servers = [];
  for (const flavor of [{ name: 'plain' }, { name: 'dated', vcpus: 2, specs }, { name: 'bound', specs }])
    servers.push(await admin.boot({ name: flavor.name, flavorRef: await admin.addFlavor(flavor), host: 'old' }));
});

const timeless = (value) => JSON.parse(JSON.stringify(value, (key, part) => (key === 'taken_at' ? 'then' : part)));

it("answers as berth what-if does, with the cloud's plug-ins", async () => {
  const changes = { remove_hosts: ['new-1'], add_like: [{ host: 'old', count: 2 }], ratios: { VCPU: 1 } };
  const line = 'what-if --json --flavor next --count 9 --remove-host new-1 --add-like old=2 --ratio cpu=1 --prefilter';
  const [answer, printed] = await Promise.all([
    ok(admin.berth.post('/what-if', { flavor: 'next', count: 9, prefilter: true, ...changes })),
    berth(line, '--config', files['a.conf']),
  ]);
  expect(timeless(answer)).toEqual(timeless(JSON.parse(printed.stdout)));
  expect(answer).toMatchObject({ fits: false, now: { placement: { placed: 9 } }, after: { placement: { placed: 7 } } });
  expect(answer.after.changes).toHaveLength(4);
});

it.each([
  ['/what-if', { flavor: 'nxet' }, "no flavor 'nxet'. Did you mean next?"],
  ['/what-if', { count: 2 }, 'A count needs a flavor'],
  ['/what-if', { flavor: 'next', count: 10_001 }, 'count'],
  ['/what-if', { drop_servers: true }, 'only with hosts that are removed'],
  ['/what-if', { max_per_host: 2 }, 'anti-affinity'],
  ['/what-if', { group: 'a', group_policy: 'affinity' }, 'not both'],
  ['/what-if', { set: { plugins: 'a.mjs' } }, 'set'],
  ['/drain-plan', { hosts: ['odl'] }, 'The cloud has no host odl'],
  ['/drain-plan', {}, 'exactly one of'],
  ['/drain-plan', { cell: 'old', hosts: ['old'] }, 'exactly one of'],
  ['/drain-plan', { cell: 'old', stay_in_cell: true }, 'cannot stay'],
])('refuses %s %j', async (path, body, message) => {
  const reply = await admin.berth.post(path, body);
  expect(reply).toMatchObject({ status: 400, body: { error: { message: expect.stringContaining(message) } } });
});

it("reads Placement in pages, and gets what Placement's own API gives, even as claims change", async () => {
  const login = await connect(
    findCloud('berth', { env: { OS_CLIENT_CONFIG_FILE: cloud.cloudsFile }, cwd: cloud.directory }),
  );
  const [reread, refused] = [new Set(), new CloudError(403, 'No.')];
  let late;
  async function request(service, method, path, options) {
    if (path === '/resource_providers') late ??= await admin.boot({ host: 'new-2' });
    if (path.endsWith('/inventories')) reread.add(path);
    return login.request(service, method, path.replace('limit=1000', 'limit=3'), options);
  }
  const paged = await takeSnapshot({ ...login, request });
  const plain = await takeSnapshot({
    ...login,
    request: (...asked) => (asked[2].startsWith('/v1/placement/') ? Promise.reject(refused) : login.request(...asked)),
  });
  expect(reread.size).toBe(1);
  for (const { servers: listed } of [paged, plain]) listed.sort((a, b) => a.id.localeCompare(b.id));
  expect(timeless(paged)).toEqual(timeless(plain));
  expect(paged).toMatchObject({ gaps: [], servers: { length: 4 } });
  await admin.destroy(late.id);
});

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

it('serves others while it works, takes one at a time, and stops for a client that leaves', async () => {
  const leaving = new AbortController();
  const ask = () =>
    fetch(`${cloud.url}/berth/v1/what-if`, {
      method: 'POST',
      headers: { ...admin.http.headers, 'content-type': 'application/json' },
      body: JSON.stringify({ flavor: 'next', project: SLOW_PROJECT }),
      signal: leaving.signal,
    }).then(
      ({ status }) => status,
      () => 'left',
    );
  const asked = [ask(), ask(), ask(), ask()];
  expect(await Promise.race(asked)).toBe(429);
  const pid = await eventually('the rehearsal', () => existsSync(files.pid) && Number(readFileSync(files.pid, 'utf8')));
  rmSync(files.pid);
  await admin.destroy((await admin.boot()).id);
  expect(isRunning(pid)).toBe(true);

  leaving.abort();
  await eventually('the rehearsal to end', () => !isRunning(pid));
  await eventually('a place', async () => (await admin.berth.post('/what-if')).status === 200);
  expect(existsSync(files.pid)).toBe(false);
});

it('gives the plan of berth drain plan, and foretells how berth drain run leaves the hosts', async () => {
  const [{ plan, sources, targets }] = await Promise.all([
    ok(admin.berth.post('/drain-plan', { cell: 'old', flavor_map: [{ from: 'dated', to: 'next' }] })),
    berth('drain plan --cell old --flavor-map dated=next --config', files['a.conf'], '--output', files['plan.json']),
  ]);
  expect(timeless(plan)).toEqual(timeless(JSON.parse(readFileSync(files['plan.json'], 'utf8'))));
  expect(plan.stranded).toMatchObject([{ servers: [{ name: 'bound' }] }]);
  expect(sources).toMatchObject([
    { name: 'old', servers: { before: 3, after: 1 }, resources: { VCPU: { capacity: 8, before: 4, after: 1 } } },
  ]);
  const foretold = targets.map(({ resources: { VCPU } }) => VCPU);
  expect(foretold).toMatchObject(targets.map(() => ({ capacity: 16, before: 0 })));
  expect(foretold.reduce((sum, { after }) => sum + after, 0)).toBe(5);
  expect((await admin.settled(servers[0].id))[HOST]).toBe('old');

  writeFileSync(files['plan.json'], JSON.stringify(plan));
  const { stdout, stderr } = await berth('drain run --yes --json', files['plan.json']);
  expect(stderr).toContain('The hosts to empty are simulated');
  expect(JSON.parse(stdout).counts.moved).toBe(2);
  const { usages } = await ok(admin.placement.get(`/resource_providers/${plan.sources[0].provider}/usages`));
  expect(usages).toEqual(
    Object.fromEntries(Object.entries(sources[0].resources).map(([key, { after }]) => [key, after])),
  );
});
