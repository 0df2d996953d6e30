import { Registry } from 'prom-client';
import { expect, it, vi } from 'vitest';
import { addGauge, sampled } from '../../src/base/metrics.ts';

it.each([
  { name: 'fails', answer: () => Promise.reject(new Error('away')) },
  { name: 'hangs', answer: () => new Promise(() => undefined) },
])('a scrape leaves out a gauge whose query $name, and scrapes share that query', async ({ answer }) => {
  const [registry, query] = [new Registry(), vi.fn(answer)];
  addGauge(registry, 'queried', 'Queried.', sampled(query));
  addGauge(registry, 'known', 'Known.', () => 7);
  for (const text of await Promise.all([registry.metrics(), registry.metrics()]))
    expect(text.match(/^\w.*/gm)).toEqual(['known 7']);
  expect(query).toHaveBeenCalledOnce();
});
