import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startConsole } from '../../support/console.ts';
import { movingCloud } from '../../support/moves.ts';
import { faultInjector } from '../../support/saga-kit.ts';

const HOSTS_AND_CELLS = /\b(old|new|metal)-\d+\b|\bcell\d\b/;
const ODD_NAME = `<img src=x> 数据库 (${'w'.repeat(237)})`;
let admin, open;

beforeAll(async () => {
  ({ admin, open } = await startConsole());
});

const button = (within, name) => within.getByRole('button', { name, exact: true });
const link = (within, name) => within.getByRole('link', { name, exact: true });
const status = (page, text) => page.locator('.page-head').getByText(text, { exact: true }).waitFor();
const rows = (page) => page.locator('tbody tr');
const statesOf = (page, list) => page.getByRole('list', { name: list }).first().locator('.leg-state').allInnerTexts();
const soon = (read) => expect.poll(read, { timeout: 30_000 });

async function choose(page, label, start) {
  const select = page.getByLabel(label);
  const option = select.locator('option', { hasText: new RegExp(`^${start}\\b`) });
  await select.selectOption(await option.getAttribute('value'));
}

/** Presses a button, and goes ahead in its dialog. */
async function act(page, name, fill) {
  await button(page, name).click();
  await fill?.();
  await button(page.getByRole('dialog'), name).click();
}

async function create(page, name, choices) {
  await link(page, 'Create server').click();
  await page.getByLabel('Name').fill(name);
  for (const [label, start] of Object.entries(choices)) await choose(page, label, start);
}

it('creates a server, resizes it into another cell, migrates it, reverts and deletes it', async () => {
  const page = await open('/servers', { tolerated: [/400 .*\/action$/] });
  await link(page, 'payroll').waitFor();
  await page.inspect('servers');
  await create(page, 'ledger', { Flavor: 'gen1.medium', Image: 'plain', Network: 'private' });
  await page.inspect('server-new');
  await page.getByLabel('Name').press('Enter');
  await status(page, 'Active');
  await status(page, 'Simulated');

  await act(page, 'Resize', () => choose(page, 'Flavor', 'gen2.medium'));
  await page.getByText(/The server has moved from old-\d+ to new-\d+/).waitFor();
  await soon(() => statesOf(page, 'Steps')).toEqual(Array(7).fill('Done'));
  await page
    .getByRole('region', { name: 'Why it is here' })
    .getByText(/^On new-\d+ .*cell2/)
    .waitFor();
  await page.inspect('server-moved');
  await act(page, 'Confirm');
  await status(page, 'Active');
  const host = page.locator('.facts').getByRole('link');
  const confirmed = await host.innerText();
  expect(confirmed).toMatch(/^new-/);

  await act(page, 'Migrate', () => page.getByRole('textbox').fill('nowhere'));
  await page.getByRole('dialog').getByText('Compute host nowhere could not be found.').waitFor();
  await page.inspect('server-migrate');
  await page.getByRole('textbox').clear();
  await page.keyboard.press('Enter');
  await status(page, 'Confirm or revert');
  expect(await host.innerText()).not.toBe(confirmed);
  await act(page, 'Revert');
  await status(page, 'Active');
  await page.locator('summary', { hasText: /Revert move\s*Done/ }).waitFor();
  expect(await host.innerText()).toBe(confirmed);

  await act(page, 'Delete');
  await status(page, 'Deleted');
  expect(await page.locator('summary strong').allInnerTexts()).toEqual([
    'Delete',
    'Revert move',
    'Migrate',
    'Confirm move',
    'Resize',
    'Create',
  ]);
  expect((await ok(admin.compute.get('/servers?name=ledger'))).servers).toEqual([]);
});

it('shows a tenant their own servers, why a request failed, and no host', async () => {
  const page = await open('/servers', { user: await admin.addUser('member', 'tenants') });
  await page.getByText('No servers').waitFor();
  await create(page, ODD_NAME, { Flavor: 'gen1.medium', Image: 'legacy', Network: 'No network' });
  await button(page, 'Create').click();
  await status(page, 'Active');
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toBe(ODD_NAME);

  await act(page, 'Resize', () => choose(page, 'Flavor', 'gen2.medium'));
  const failure = page.getByRole('alert');
  await failure.getByText(/Resize failed. Its steps were undone.*No valid host was found.*CUSTOM_GEN2/).waitFor();
  expect(await statesOf(page, 'Undos')).toEqual(['Undone', 'Undone']);
  const id = page.url().split('/').at(-1);
  expect(await link(failure, 'See the decision').getAttribute('href')).toBe(`/console/decisions/${id}`);
  await page.inspect('server-tenant');
  expect(await button(page, 'Migrate').or(link(page, 'Operations')).count()).toBe(0);

  await link(page.getByRole('navigation'), 'Servers').click();
  await create(page, 'too-new', { Flavor: 'gen1.medium', Image: 'modern', Network: 'No network' });
  await button(page, 'Create').click();
  await status(page, 'Error');
  await failure.getByText(/Create failed.*No valid host was found/).waitFor();

  await link(page.getByRole('navigation'), 'Servers').click();
  await soon(() => rows(page).count()).toBe(2);
  await page.getByLabel('Name').fill('库 (w');
  await soon(() => rows(page).getByRole('link').allInnerTexts()).toEqual([ODD_NAME]);
  const seen = await page.seen();
  expect(seen).not.toMatch(HOSTS_AND_CELLS);
  expect(seen).not.toMatch(/payroll|too-big/);
});

it('pages the list', async () => {
  await ok(admin.create({ name: 'batch', min_count: 26 }));
  const page = await open(`/servers?name=batch&project=${admin.projectId}`);
  await soon(() => rows(page).count()).toBe(25);
  await button(page, 'Next').click();
  await soon(() => rows(page).count()).toBe(1);
});

// No simulated host can fail an undo, so this cloud runs in the test's own process, with faults put in.
it('keeps a stuck operation in sight, retries it, and follows its undos', async () => {
  const faults = faultInjector();
  const cloud = await movingCloud({ sagas: { ...faults.sagas, patience: { undoAttempts: 1, stuckPauseMs: 600_000 } } });
  const { id } = await cloud.admin.boot({ name: 'web', host: 'old' });
  let release;
  const released = new Promise((resolve) => (release = resolve));
  faults.inject('server.move', 'enter-target', () => Promise.reject(new Error('The disk of host new is full.')));
  faults.inject('server.move', 'undo leave-source', () => Promise.reject(new Error('Host old does not answer.')));
  faults.inject('server.move', 'undo claim', (run, context) => released.then(() => run(context)));
  await ok(cloud.admin.act(id, { migrate: null }));

  const page = await open(`/servers/${id}`, { cloud });
  const banner = page.getByText('1 operation is stuck.');
  await banner.waitFor();
  await soon(() => statesOf(page, 'Undos')).toEqual(['Undone', 'Stuck', 'To come', 'To come']);
  await page.inspect('server-stuck');
  await link(page, 'See operations').click();
  await rows(page).getByText('Host old does not answer.').waitFor();
  await page.inspect('operations');

  await page.getByRole('button', { name: /^Retry/ }).click();
  await banner.waitFor({ state: 'detached' });
  await link(rows(page), 'Move').click();
  await soon(() => statesOf(page, 'Undos')).toEqual(['Undone', 'Undone', 'Undoing', 'To come']);
  release();
  await status(page, 'Undone');
  await cloud.expectClean();
});
