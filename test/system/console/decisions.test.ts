import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { SHOTS, startConsole } from '../../support/console.ts';
import { scratchDirectory } from '../../support/scope.ts';

/** It bears only on requests with its hint, and leaves the demo's own servers as they are. */
const PLUGIN = `
const when = (score) => ({ hints }) => hints.odd && ((hosts, raw) => hosts.forEach((host, at) => (raw[at] = score(host))));
export default {
  hints: ['odd'],
  weighers: [
    { name: 'heat', multiplier: -2, prepare: when(({ name }) => 100 - Number(name.split('-')[1])) },
    { name: 'oracle', multiplier: 1, prepare: when(() => { throw new Error('It is asleep.'); }) },
  ],
};`;

let admin, open, flavors, legacy;

beforeAll(async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'odd.mjs'), PLUGIN);
  writeFileSync(join(directory, 'odd.conf'), '[filter_scheduler]\nplugins = odd.mjs\n');
  ({ admin, open } = await startConsole(['--demo', '--config', join(directory, 'odd.conf')]));
  flavors = Object.fromEntries((await ok(admin.compute.get('/flavors'))).flavors.map(({ name, id }) => [name, id]));
  legacy = (await ok(admin.image.get('/images?name=legacy'))).images[0].id;
});

const rowsOf = (page) => page.getByRole('table', { name: 'Decisions' }).getByRole('link');
const funnelOf = (page) => page.getByRole('list', { name: /narrowed down/ }).getByRole('listitem');
const textsOf = async (locator) => (await locator.allInnerTexts()).map((text) => text.replaceAll(/\s+/g, ' '));
const expectTexts = (locator) => expect.poll(() => textsOf(locator), { timeout: 30_000 });

it('finds a failed request, and shows its funnel and its fixes', async () => {
  const page = await open('/decisions');
  await expectTexts(rowsOf(page)).toContain('reports');
  await page.inspect('decisions');
  await page.getByLabel('Outcome').selectOption('Not placed');
  await expectTexts(rowsOf(page)).toEqual(['too-big']);
  await rowsOf(page).press('Enter');
  await expectTexts(funnelOf(page)).toEqual([
    'Every host was considered 40 hosts',
    expect.stringMatching(/^Hosts that lack COMPUTE_NET_VIF_MODEL_E1000 −28 Image .*e1000 new-1, .* 25 more 12 left$/),
    expect.stringMatching(/^Hosts that have under 65536 MB free −12 Flavor .* 0 left$/),
  ]);
  await page.getByRole('list', { name: 'Fixes' }).getByText('Drop the image property hw_vif_model=e1000.').waitFor();
  await page.inspect('failure');
  // The README's picture.
  if (SHOTS)
    await page.screenshot({ path: join(SHOTS, 'funnel.png'), clip: { x: 208, y: 0, width: 1152, height: 600 } });

  await page.goBack();
  await page.getByLabel('Search').fill('no such thing');
  await page.getByText('No decision matches').waitFor();
  expect(new URL(page.url()).search).toBe('?outcome=not-placed&search=no+such+thing');
});

it('draws points on both sides of zero, and says which weigher was left out', async () => {
  const { id } = await admin.boot({ name: 'odd', flavorRef: flavors.small, imageRef: legacy, hints: { odd: 'yes' } });
  const page = await open(`/decisions/${id}`);
  await page.getByText(/The weigher oracle was left out: .*asleep/).waitFor();
  const { ranking, weighers } = (await ok(admin.berth.get(`/decisions/${id}`))).decisions[0];
  const bar = page.getByRole('list', { name: 'Best hosts' }).getByRole('listitem').last();
  expect(await bar.innerText()).toContain(ranking[2].name);
  const zero = Number(await bar.locator('line').getAttribute('x1'));
  async function spanOf(weigher) {
    const part = bar.locator('rect', { hasText: `${weigher}:` });
    const [x, width] = (await Promise.all([part.getAttribute('x'), part.getAttribute('width')])).map(Number);
    return { x, width, points: weighers.find(({ name }) => name === weigher).points[2] };
  }
  const [heat, ram] = [await spanOf('heat'), await spanOf('ram')];
  expect(heat.x + heat.width).toBeCloseTo(zero);
  expect(ram.x).toBeGreaterThanOrEqual(zero);
  expect(heat.width / ram.width).toBeCloseTo(-heat.points / ram.points);
  await page.inspect('scores');

  await ok(admin.act(id, { migrate: null }));
  await admin.settled(id);
  await page.reload();
  await page.getByText('The bars leave out cross_cell_move').waitFor();
  await page.getByRole('link', { name: /^Create/ }).click();
  await page.getByText('This is an earlier decision').waitFor();
});

it('explains a share, a router and a server on a node', async () => {
  const page = await open('/decisions?type=share');
  await rowsOf(page).click();
  await page.getByRole('heading', { name: 'Placed on filer@netapp#' }).waitFor();
  await page.getByRole('table', { name: 'Points by weigher' }).getByText('active-iq').waitFor();
  await page.inspect('share-decision');

  await page.visit('/decisions?type=router');
  await rowsOf(page).first().click();
  await page.getByRole('region', { name: 'The router now' }).getByText('active', { exact: true }).waitFor();
  await page.getByRole('link', { name: /Driver, on create/ }).click();
  await page.getByRole('heading', { name: 'Given to the driver' }).waitFor();
  await page.inspect('router-decision');

  await page.visit('/decisions?type=node&search=metal-');
  await rowsOf(page).click();
  await page.getByRole('heading', { name: 'Placed on metal-' }).waitFor();
  expect((await textsOf(funnelOf(page))).join()).toContain('metal-4');
  await page.getByText('CUSTOM_BONDED', { exact: true }).waitFor();
  await page.inspect('node-decision');
});

it('says how a node stands, and leads to the decisions that chose it', async () => {
  const [{ destination }] = (await ok(admin.berth.get('/decisions?type=node'))).decisions;
  const page = await open(`/decisions/${destination.name}`, { tolerated: [/404 .*v1\/decisions\//] });
  await page.getByRole('heading', { name: /^metal-/ }).waitFor();
  await page.getByRole('link', { name: 'Decisions that chose it' }).click();
  await expectTexts(rowsOf(page)).toEqual(['analytics']);
});

it('shows a tenant only their own, as text, and no host', async () => {
  const user = await admin.addUser('member', 'tenant');
  const name = `<img src=x>服务器${'x'.repeat(241)}`;
  const placed = await user.boot({ name, flavorRef: flavors.small, imageRef: legacy });
  await ok(admin.compute.put(`/os-quota-sets/${user.projectId}`, { quota_set: { ram: -1 } }));
  await user.boot({ name: 'mine', flavorRef: flavors.huge, imageRef: legacy });
  const [theirs] = (await ok(admin.berth.get('/decisions?search=payroll'))).decisions;

  const page = await open('/decisions', { user, tolerated: [new RegExp(`404 .*${theirs.resource_id}`)] });
  await expectTexts(rowsOf(page)).toEqual(['mine', name]);
  await rowsOf(page).first().click();
  await page.getByRole('list', { name: 'Fixes' }).waitFor();
  await page.goBack();
  await rowsOf(page).last().click();
  await page.getByRole('heading', { name: 'Placed on a host' }).waitFor();
  expect(page.url()).toContain(placed.id);
  await page.inspect('tenant-decision');
  expect(await page.seen()).not.toMatch(/\b(old|new)-\d|cell\d|payroll/);
  await page.visit(`/decisions/${theirs.resource_id}`);
  await page.getByText('No decision is on record').waitFor();
});

it('tells of each host that failed the build', async () => {
  // The host now claims a NIC model that its driver will refuse.
  const [{ uuid }] = (await ok(admin.placement.get('/resource_providers?name=new-1'))).resource_providers;
  const held = await ok(admin.placement.get(`/resource_providers/${uuid}/traits`));
  const traits = [...held.traits, 'COMPUTE_NET_VIF_MODEL_E1000'];
  await ok(admin.placement.put(`/resource_providers/${uuid}/traits`, { ...held, traits }));
  const { id } = await admin.boot({ name: 'unlucky', flavorRef: flavors.small, imageRef: legacy });
  const page = await open(`/decisions/${id}`);
  await page.getByRole('heading', { name: 'Failed on every host that was tried' }).waitFor();
  await expectTexts(page.getByRole('region', { name: 'Reschedules' }).getByRole('listitem')).toEqual([
    expect.stringMatching(/^Failed on new-1 .*e1000.* No alternate was left\.$/),
  ]);
  await page.inspect('reschedules');
});
