import { statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { httpClient, ok } from '../support/client.ts';
import { BERTH, runProgram, serveBerth } from '../support/programs.ts';
import { scratchDirectory } from '../support/scope.ts';

const serve = (...args) =>
  runProgram(BERTH, ['serve', '--data', scratchDirectory(), '--listen', '127.0.0.1:0', ...args]);

describe('berth serve', () => {
  it('starts empty, keeps others out of its directory and its port, and stops on SIGTERM', async () => {
    const server = await serveBerth();
    const anyone = httpClient(server.url);
    expect((await anyone.get('/healthz')).status).toBe(200);
    expect(String((await anyone.get('/metrics')).body)).toContain('berth_http_request_duration_seconds_count');
    expect(statSync(join(server.directory, 'clouds.yaml')).mode & 0o777).toBe(0o600);
    expect((await ok((await server.login()).compute.get('/os-hypervisors'))).hypervisors).toEqual([]);

    expect(await serve('--data', server.directory)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^berth: Another Berth process is using/),
    });
    expect(await serve('--listen', new URL(server.url).host)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^berth: Cannot listen on .*another program/),
    });
    expect(await server.kill()).toBe(0);
    expect(server.stderr).not.toMatch(/^(?!\{"level":30,)./m);
  });

  it('furnishes the demo once, and says where each server went', async () => {
    const first = await serveBerth(['--demo']);
    expect(first.stdout).toMatch(/payroll .*: ACTIVE\n +On old-\d+ \(simulated/);
    expect(first.stdout).toContain(
      'No valid host was found. 40 hosts; 28 lack COMPUTE_NET_VIF_MODEL_E1000 (image property hw_vif_model=e1000); ' +
        'the other 12 have under 65536 MB free.',
    );
    const before = await first.login();
    await before.destroy((await ok(before.compute.get('/servers?name=web'))).servers[0].id);
    await first.kill();

    const again = await serveBerth(['--demo'], { directory: first.directory });
    const { servers } = await ok((await again.login()).compute.get('/servers'));
    expect(servers.map(({ name }) => name)).toEqual(['analytics', 'too-big', 'payroll', 'database']);
    expect(JSON.parse((await again.berth('audit', '--json')).stdout)).toEqual({
      findings: [],
      operations_under_way: 0,
    });
  });

  it.each([
    { flag: '--config', text: '[scheduler]\n\nmax_attempts = lots\n', want: /:3: .*max_attempts.*integer/ },
    { flag: '--fleet', text: 'hosts:\n  - name: a\n    vcpu: 4\n', want: /:3:5: .*vcpus/ },
  ])('names the file, line and cause of a mistake in $flag', async ({ flag, text, want }) => {
    const file = join(scratchDirectory(), 'mine');
    writeFileSync(file, text);
    const { code, stderr } = await serve(flag, file);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`berth: ${file}:`)]);
    expect(stderr).toMatch(want);
  });
});

it.each([[[]], [['sevre']], [['serve', '--listen', '8770']], [['serve', '--nope']], [['explain']]])(
  'exits 2 for the misuse %j',
  async (args) => {
    expect(await runProgram(BERTH, args)).toMatchObject({ code: 2, stdout: '' });
  },
);
