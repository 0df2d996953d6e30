import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';
import { runProgram } from '../../support/programs.ts';

// A setting that it does not know, or a value that it cannot read, is only a remark.
it.each(['berth.service', 'berth-agent.service'])('systemd has nothing to say about %s', async (name) => {
  const unit = fileURLToPath(new URL(`../../../etc/systemd/${name}`, import.meta.url));
  const { code, stdout, stderr } = await runProgram('systemd-analyze', ['verify', unit]);
  const remarks = (stdout + stderr).split('\n').filter((line) => line.includes(name));
  expect({ code, remarks }).toEqual({ code: 0, remarks: [] });
});
