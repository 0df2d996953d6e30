import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { startConsole } from '../../support/console.ts';

const MARKUP = '<img src=x> 机架';
const LONG = 'w'.repeat(255);

let admin, open, server;

beforeAll(async () => {
  ({ admin, open } = await startConsole());
  const service = (action, host, more) =>
    ok(admin.computeAt('2.11').put(`/os-services/${action}`, { host, binary: 'nova-compute', ...more }));
  const { aggregate } = await ok(admin.compute.post('/os-aggregates', { aggregate: { name: MARKUP } }));
  await ok(admin.compute.post(`/os-aggregates/${aggregate.id}/action`, { add_host: { host: 'new-9' } }));
  // The demo's own servers land at random.
  const { servers } = await ok(admin.compute.get('/servers?all_tenants=1&host=new-9'));
  for (const { id } of servers) await admin.destroy(id);
  const flavorRef = await admin.addFlavor({ name: LONG, vcpus: 64, ram: 255_000, disk: 2400 });
  server = await admin.boot({ name: MARKUP, flavorRef, host: 'new-9' });

  const [{ uuid }] = (await ok(admin.placement.get('/resource_providers?name=new-9'))).resource_providers;
  const card = await ok(admin.placement.post('/resource_providers', { name: 'card0', parent_provider_uuid: uuid }));
  const inventory = { resource_provider_generation: 0, inventories: { VGPU: { total: 4, reserved: 1 } } };
  await ok(admin.placement.put(`/resource_providers/${card.uuid}/inventories`, inventory));
  await service('disable-log-reason', 'new-9', { disabled_reason: MARKUP });
  await service('force-down', 'new-2', { forced_down: true });
});

const until = (read) => expect.poll(read, { timeout: 20_000 });
const hostsIn = (page) => page.getByRole('table', { name: 'Hosts' }).getByRole('link').allTextContents();

it('maps the fleet, and leads to a host by keyboard', async () => {
  const page = await open('/fleet');
  const cell = page.getByRole('application', { name: 'Hosts of cell2' });
  const tip = cell.getByRole('status');
  await cell.getByText('new-2', { exact: true }).hover({ force: true });
  await until(() => tip.textContent()).toMatch(/^new-2CPU.*down, simulated$/);
  expect(await cell.locator('.tile-cross, .tile-slash').count()).toBe(2);
  await page.getByRole('application', { name: 'Bare-metal nodes of cell1' }).getByText('Free').first().waitFor();
  await page.inspect('fleet');

  await page.mouse.move(0, 0);
  await cell.getByRole('link').focus();
  await page.keyboard.press('End');
  await until(() => tip.textContent()).toMatch(/^new-28/);
  await page.keyboard.press('Home');
  for (let step = 0; step < 8; step++) await page.keyboard.press('ArrowRight');
  await until(() => tip.textContent()).toBe('new-9CPU25%Memory97%Disk60%1 server, disabled, simulated');
  await page.keyboard.press('Enter');

  await page.getByRole('heading', { name: 'new-9' }).waitFor();
  await page.getByText(`Reason: ${MARKUP}`).waitFor();
  const tree = page.getByRole('region', { name: 'Provider tree' });
  expect(await tree.textContent()).toContain('VCPU25%64 of 25664 in all, ratio 4');
  expect(await tree.locator('li li').textContent()).toBe('card0VGPU0%0 of 34 in all, 1 reserved');
  const link = page.getByRole('table', { name: 'Servers' }).getByRole('link', { name: MARKUP });
  expect(await link.getAttribute('href')).toBe(`/console/servers/${server.id}`);
  await page.inspect('host');

  await page.getByRole('link', { name: 'CUSTOM_GEN2' }).click();
  await page.getByText('1–25 of 28').waitFor();
  await page.getByRole('button', { name: 'Next' }).click();
  await until(() => hostsIn(page)).toEqual(['new-26', 'new-27', 'new-28']);
});

it('keeps its filters, colour and order in the address', async () => {
  const page = await open('/fleet?fullest=memory', { tolerated: [/404 .*capacity\/hosts\/nobody/] });
  await until(async () => (await hostsIn(page))[0]).toBe('new-9');
  await page.getByLabel('Aggregate').selectOption(MARKUP);
  await until(() => hostsIn(page)).toEqual(['new-9']);
  await ok(admin.computeAt('2.11').put('/os-services/enable', { host: 'new-9', binary: 'nova-compute' }));
  await page.getByRole('radio', { name: 'Memory' }).check();
  await page.reload();
  const tile = page.locator('.tile-label');
  await until(() => tile.allTextContents()).toEqual(['new-997%']);
  expect(await page.locator('.tiles path').getAttribute('class')).toBe('tile-level-5');

  await page.getByLabel('Host name').fill('nobody');
  await page.getByRole('link', { name: 'Show all hosts' }).click();
  await page.getByLabel('Zone').selectOption('az2');
  await until(() => hostsIn(page)).toEqual(['new-27', 'new-28']);
  await until(() => tile.count()).toBe(2);
  await tile.last().click({ force: true });
  await page.getByRole('heading', { name: 'new-28' }).waitFor();

  await page.visit('/fleet?name=metal-1');
  await page.getByRole('application').getByRole('link', { name: 'metal-1' }).press('Enter');
  expect(await page.getByRole('link', { name: 'Show its wiring' }).getAttribute('href')).toMatch(
    /nodes\/[\da-f-]{36}$/,
  );
  await page.getByRole('heading', { name: 'metal-1' }).waitFor();

  await page.visit('/fleet/hosts/nobody');
  await page.getByRole('alert').getByText('There is no compute host named nobody.').waitFor();
});

it('leads from a tile that hosts share to their rows', async () => {
  const page = await open('/fleet/hosts/old-1');
  // The real reply, as a fleet of more hosts than tiles gets it.
  await page.route(/\/capacity(\?|$)/, (route) => route.continue({ url: `${route.request().url()}?tiles=12` }));
  await page.getByRole('main').getByRole('link', { name: 'Fleet' }).click();
  const cell = page.getByRole('application', { name: 'Hosts of cell2' });
  await cell.getByRole('link').press('ArrowRight');
  const [, first] = /^(new-\d+) and \d+ more$/.exec(await cell.getByRole('link').getAttribute('aria-label'));
  await page.keyboard.press('Enter');
  await until(async () => (await hostsIn(page))[0]).toBe(first);
  expect(await page.evaluate('document.activeElement.id')).toBe('hosts');
});

it('shows a tenant no host', async () => {
  const page = await open('/fleet', { user: await admin.addUser('member', 'tenant') });
  await page.getByText('Your roles do not allow this page.').waitFor();
  expect(await page.getByRole('link', { name: 'Fleet' }).count()).toBe(0);
  expect(await page.seen()).not.toMatch(/(old|new)-\d|cell\d/);
});
