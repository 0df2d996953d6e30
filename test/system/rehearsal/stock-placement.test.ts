import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startKeystone } from '../../support/keystone.ts';
import { BERTH, runProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { startUpstreamPlacement } from '../../support/upstream-placement.ts';

const [HOST, GPU, RACK, CONSUMER] = Array.from({ length: 4 }, () => crypto.randomUUID());
const inventory = (total) => ({ total, reserved: 1, min_unit: 1, max_unit: 4, step_size: 1, allocation_ratio: 1.5 });
const PROVIDERS = [
  {
    uuid: HOST,
    name: 'hôte',
    parent: null,
    inventories: { VCPU: inventory(8) },
    traits: ['HW_CPU_X86_AVX2'],
    aggregates: [RACK],
  },
  { uuid: GPU, name: 'hôte_gpu', parent: HOST, inventories: { VGPU: inventory(4) }, traits: [], aggregates: [] },
];

let keystone;

beforeAll(async () => {
  keystone = await startKeystone();
  const placement = await startUpstreamPlacement(keystone);
  for (const { uuid, name, parent, ...parts } of PROVIDERS) {
    await ok(placement.post('/resource_providers', { uuid, name, parent_provider_uuid: parent }));
    for (const [part, value] of Object.entries(parts)) {
      const path = `/resource_providers/${uuid}/${part}`;
      await ok(placement.put(path, { ...(await ok(placement.get(path))), [part]: value }));
    }
  }
  const allocations = { [HOST]: { resources: { VCPU: 2 } }, [GPU]: { resources: { VGPU: 1 } } };
  const owner = { project_id: 'shop', user_id: 'alice', consumer_generation: null, consumer_type: 'INSTANCE' };
  await ok(placement.put(`/allocations/${CONSUMER}`, { allocations, ...owner }));
});

async function snapshotWith(files, env) {
  const cwd = scratchDirectory();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  const run = await runProgram(BERTH, ['snapshot', '--output', 'cloud.json'], { cwd, env: { HOME: cwd, ...env } });
  return { ...run, text: () => readFileSync(join(cwd, 'cloud.json'), 'utf8') };
}

it("copies OpenStack's Placement with an application credential from secure.yaml, and says what is absent", async () => {
  const [admin] = (await ok(keystone.admin.get('/users?name=admin'))).users;
  const request = { application_credential: { name: 'survey' } };
  const made = await ok(keystone.admin.post(`/users/${admin.id}/application_credentials`, request));
  const { id, secret } = made.application_credential;
  const { code, stdout, stderr, text } = await snapshotWith({
    'clouds-public.yaml': `public-clouds:\n  site:\n    auth: { auth_url: "${keystone.url}/v3/" }\n    regions: [RegionOne]\n`,
    'clouds.yaml': `clouds:\n  stock:\n    profile: site\n    interface: internal\n    auth_type: v3applicationcredential\n`,
    'secure.yaml': `clouds:\n  stock:\n    auth:\n      application_credential_id: ${id}\n      application_credential_secret: "${secret}"\n`,
  });
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/Compute is missing.*no compute service/);
  expect(text()).not.toContain(secret);

  const snapshot = JSON.parse(text());
  expect(new Set(snapshot.providers)).toEqual(new Set(PROVIDERS));
  expect(snapshot.hosts).toMatchObject([{ name: 'hôte', provider: HOST }]);
  expect(snapshot.other_claims).toEqual([
    { consumer: CONSUMER, allocations: { [HOST]: { VCPU: 2 }, [GPU]: { VGPU: 1 } } },
  ]);
});

it('tells a user whom Placement refuses that it takes an admin, and writes nothing', async () => {
  await keystone.addUser('alice', 'shop', 'member');
  const login = {
    OS_AUTH_URL: keystone.url,
    OS_USERNAME: 'alice',
    OS_PASSWORD: 'alice-password',
    OS_PROJECT_NAME: 'shop',
  };
  const { code, stderr, text } = await snapshotWith({}, login);
  expect(code).toBe(1);
  expect(stderr).toMatch(/takes an admin.*placement:resource_providers:list/);
  expect(text).toThrow('ENOENT');
});
