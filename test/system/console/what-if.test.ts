import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startConsole } from '../../support/console.ts';
import { HOST } from '../../support/moves.ts';
import { scratchDirectory } from '../../support/scope.ts';

const ODD_NAME = `<img src=x> 服务器 ${'long'.repeat(59)}`;

let berth, admin, open;

beforeAll(async () => {
  ({ berth, admin, open } = await startConsole());
});

const choose = (page, label, option) => page.getByLabel(label, { exact: true }).selectOption({ label: option });
const verdictOf = (page, text) =>
  page.getByRole('region', { name: 'Answer' }).getByRole('heading', { name: text }).waitFor();
const rowsOf = (page, name) => page.getByRole('table', { name }).locator('tbody tr');

it('says what would fit after a change, and why the rest would not', async () => {
  const page = await open('/what-if', { tolerated: [/400 .*what-if/] });
  await choose(page, 'Flavor', 'gen1.medium');
  await page.getByLabel('Count').fill('20');
  await choose(page, 'Remove', 'A cell');
  await choose(page, 'Cell', 'cell1');
  await page.getByLabel('Add empty hosts like').fill('old-99');
  await page.getByLabel('How many', { exact: true }).fill('2');
  await page.keyboard.press('Enter');
  await page.getByRole('alert').getByText("The cloud has no host 'old-99'").waitFor();

  await page.getByLabel('Add empty hosts like').fill('old-1');
  await page.keyboard.press('Enter');
  // Each copy holds six, and payroll takes one of those places.
  await verdictOf(page, 'Only 11 of 20 servers of gen1.medium would fit');
  expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
    flavor: 'gen1.medium',
    count: '20',
    cell: 'cell1',
    like: 'old-1',
    added: '2',
  });
  expect(await page.getByRole('list', { name: 'Fixes' }).innerText()).toContain('11');
  expect(await page.getByRole('list', { name: /narrowed down/ }).innerText()).toContain('CUSTOM_GEN1');
  expect(await rowsOf(page, 'Room').innerText()).toMatch(/\d+ →\s+becomes\s+11$/);
  expect(await rowsOf(page, 'Hosts').allInnerTexts()).toEqual(
    [1, 2].map(() => expect.stringMatching(/copy-\d\s+Added/)),
  );
  await page.inspect('what-if');
});

it('plans a drain, mends it with a flavor map, and downloads a plan that runs', async () => {
  const { flavors } = await ok(admin.compute.get('/flavors'));
  const flavorRef = flavors.find(({ name }) => name === 'gen1.medium').id;
  const { id } = await admin.boot({ name: ODD_NAME, flavorRef });
  const page = await open('/drain?cell=cell1');
  await verdictOf(page, '3 of 3 servers cannot leave cell cell1');
  const stranded = rowsOf(page, 'Stranded').filter({ hasText: ODD_NAME });
  expect(await stranded.innerText()).toMatch(/Fix.*CUSTOM_GEN1|CUSTOM_GEN1[^]*Fix/);

  await page.getByRole('button', { name: 'Map a flavor' }).click();
  await choose(page, 'Old flavor', 'gen1.medium');
  await choose(page, 'New flavor', 'gen2.medium');
  await page.getByRole('button', { name: 'Make a plan' }).click();
  await verdictOf(page, '2 of 3 servers cannot leave');
  expect(await rowsOf(page, 'Moves').filter({ hasText: ODD_NAME }).innerText()).toContain('gen1.medium → gen2.medium');
  expect(await rowsOf(page, 'Sources').first().innerText()).toMatch(/All 16 hosts\s+3 →\s+becomes\s+2\b/);
  await page.inspect('drain');

  await page.getByRole('navigation', { name: 'Pages of sources' }).getByRole('button', { name: 'Next' }).click();
  await page.getByText('7–12 of 16').waitFor();
  await page.getByLabel('Find a move').fill('服务器');
  await expect.poll(() => rowsOf(page, 'Moves').count()).toBe(1);

  const file = join(scratchDirectory(), 'plan.json');
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download the plan' }).click(),
  ]);
  await download.saveAs(file);
  const { counts, remaining } = JSON.parse((await berth.berth('drain', 'run', file, '--yes', '--json')).stdout);
  expect([counts.failed, remaining.map(({ name }) => name).sort()]).toEqual([0, ['analytics', 'payroll']]);
  expect(await admin.settled(id)).toMatchObject({
    [HOST]: expect.stringMatching(/^new-/),
    flavor: { original_name: 'gen2.medium' },
  });
});

it('shows a tenant neither view', async () => {
  const page = await open('/drain?hosts=a', { user: await admin.addUser('member', 'tenants') });
  await page.getByText('Your roles do not allow this page.').waitFor();
  expect(await page.getByRole('link', { name: /What if|Drain/ }).count()).toBe(0);
  expect(await page.seen()).not.toMatch(/(old|new)-\d|cell\d/);
});
