import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { examplesIn } from '../../support/docs.ts';
import { BERTH, runProgram, serveBerth, spawnProgram } from '../../support/programs.ts';
import { scratchDirectory } from '../../support/scope.ts';

/** Runs its arguments on a terminal, and says yes to a question. */
const ON_A_TERMINAL = `
import os, pty, sys
def read(terminal):
    text = os.read(terminal, 65536)
    if b'[y/N]' in text: os.write(terminal, b'y\\n')
    return text
os.dup2(os.pipe()[0], 0)
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], read)))`;

it("retires the demo's old generation with the commands of the guide", async () => {
  const demo = await serveBerth(['--demo']);
  await demo.printed(/Try these next/);
  const admin = await demo.login();
  const surroundings = { env: demo.clientEnv, cwd: scratchDirectory() };
  const shell = (line) => ['-ec', `PATH='${dirname(BERTH)}':$PATH\n${line}`];
  const printed = {};

  for (const line of examplesIn('retiring-hardware.md', 'sh').flatMap((block) => block.trim().split('\n'))) {
    if (line.startsWith('berth serve')) {
      await spawnProgram('sh', shell(`exec ${line.replace(':8771', ':0')}`), surroundings).printed(/Berth is ready/);
      continue;
    }
    const asks = line.startsWith('berth drain run');
    if (asks) {
      const { code, stderr } = await runProgram('sh', shell(line), surroundings);
      expect([code, stderr]).toEqual([2, expect.stringContaining('add --yes')]);
    }
    const [program, ...words] = [...(asks ? ['python3', '-c', ON_A_TERMINAL] : []), 'sh', ...shell(line)];
    const { code, stdout, stderr } = await runProgram(program, words, surroundings);
    expect(code, `${line}\n${stdout}${stderr}`).toBe(line.endsWith('# exits 1') ? 1 : 0);
    printed[line.split(' --')[0]] ??= stdout;
  }

  expect(printed['berth what-if']).toMatch(/gen1\.medium.*legacy/s);
  for (const name of ['payroll', 'analytics']) expect(printed['berth drain plan']).toContain(`cannot move: ${name}`);
  expect(printed['berth drain run plan.json']).toMatch(/Disable 16 hosts.*\[#{30}\].*cell cell1 are empty/s);
  const { services } = await ok(admin.compute.get('/os-services'));
  expect(services.filter(({ host }) => host.startsWith('old-'))).toEqual([]);
  const { servers } = await ok(admin.compute.get('/servers/detail?name=reports'));
  expect(servers).toMatchObject([{ status: 'ACTIVE', flavor: { original_name: 'gen2.medium' } }]);
}, 180_000);
