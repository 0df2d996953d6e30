import { expect, it } from 'vitest';
import { Lane } from '../../../src/app/lane.ts';

it('runs one search at a time, bounds those that wait, and frees the place of one that fails', async () => {
  const lane = new Lane('searches');
  let fail;
  let started = 0;
  const first = lane.run('red', () => new Promise((_, reject) => (fail = reject)));
  const queue = (project) => lane.run(project, async () => ++started);
  const waiting = [queue('red'), queue('red')];
  await expect(queue('red')).rejects.toMatchObject({ status: 429 });
  for (let each = 0; each < 13; each++) waiting.push(queue(`project ${each}`));
  await expect(queue('blue')).rejects.toMatchObject({ status: 429 });
  expect(started).toBe(0);

  fail(new Error('broken'));
  await expect(first).rejects.toThrow('broken');
  waiting.push(queue('red'));
  expect(await Promise.all(waiting)).toEqual(waiting.map((_, at) => at + 1));
});
