import { beforeAll, expect, it } from 'vitest';
import { routingClient } from '../../integration/network/routing.ts';
import { addShare, addType, api, settled } from '../../integration/share/administration.ts';
import { ok } from '../../support/client.ts';
import { startConsole } from '../../support/console.ts';

const ODD_NAME = '<img src=x> 路由器 '.padEnd(255, 'w');

let admin, tenant, open, site, share, failed;

beforeAll(async () => {
  ({ admin, open } = await startConsole());
  tenant = await admin.addUser('member', 'shop');
  const [network, operator] = [routingClient(tenant), routingClient(admin)];
  const [[outside], [flavor]] = [
    await network.list('network', 'name=public'),
    await network.list('flavor', 'name=resilient'),
  ];
  site = await network.site({ network: outside }, { name: ODD_NAME, flavor_id: flavor.id });
  await network.update('network', site.network.id, { name: 'backstage' });
  // With every gateway disabled, a new router finds none.
  const gateways = await operator.list('agent', 'agent_type=L3 agent');
  await Promise.all(gateways.map(({ id }) => operator.update('agent', id, { admin_state_up: false })));
  await network.create('router', { name: 'stranded', flavor_id: flavor.id });

  const asked = { share: { name: ODD_NAME, share_proto: 'NFS', size: 400, share_type: 'netapp' } };
  share = await settled(tenant, (await ok(api(tenant).post('/shares', asked))).share.id);
  const allow_access = { access_type: 'ip', access_to: '192.0.2.0/24', access_level: 'ro' };
  await ok(api(tenant).post(`/shares/${share.id}/action`, { allow_access }));
  failed = await addShare(tenant, await addType(admin, { name: 'deduped', specs: { dedupe: '<is> True' } }));
});

const rowOf = (page, table, text) =>
  page.getByRole('table', { name: table }).getByRole('row').filter({ hasText: text });
const textOf = async (locator) => (await locator.innerText()).replaceAll(/\s+/g, ' ');
const whyLink = (page) => page.getByRole('link', { name: 'Why is it here?' }).getAttribute('href');

it("shows an admin each router's gateway, and why one has none", async () => {
  const { agents } = await ok(admin.network.get(`/routers/${site.router.id}/l3-agents`));
  const page = await open('/routers');
  expect(await textOf(rowOf(page, 'Routers', ODD_NAME))).toContain(
    `Active resilient ha Simulated ${agents[0].host} 2 on standby`,
  );
  await page.inspect('routers');

  await page.getByRole('link', { name: ODD_NAME }).press('Enter');
  expect(await textOf(rowOf(page, 'Gateway hosts', agents[0].host))).toContain('Active');
  expect(await textOf(rowOf(page, 'Gateway hosts', agents[1].host))).toContain('Standby');
  expect(await textOf(rowOf(page, 'Interfaces', 'backstage'))).toContain('10.0.0.1');
  await rowOf(page, 'Floating IPs', site.floatingIp.floating_ip_address).waitFor();
  expect(await whyLink(page)).toBe(`/console/decisions/${site.router.id}`);
  await page.inspect('router');

  await page.goBack();
  await page.getByLabel('Status').selectOption('Error');
  await rowOf(page, 'Routers', ODD_NAME).waitFor({ state: 'detached' });
  await page.getByRole('link', { name: 'stranded' }).click();
  expect(await textOf(page.getByRole('alert'))).toBe('It has no gateway host.');
});

it('leads from a scored pool to its shares, and says when Active IQ was skipped', async () => {
  const page = await open('/pools?sort=score');
  const advice = page.getByRole('region', { name: 'Active IQ' });
  expect(await textOf(advice)).toMatch(/Stand-in Advising Scores were last fetched/);
  expect(await textOf(page.getByRole('row').nth(1))).toMatch(
    /#quiet .* 21% 1.6 TiB free of 2 TiB 410 GiB Thick 1.6 TiB 2 30/,
  );
  await page.inspect('pools');

  await page.getByRole('link', { name: '2 shares on filer@netapp#quiet' }).click();
  await rowOf(page, 'Shares', 'reports').waitFor();
  expect(await rowOf(page, 'Shares', 'filer@netapp#quiet').count()).toBe(2);
  await page.getByLabel('Pool').fill('');
  await rowOf(page, 'Shares', failed.id).waitFor();
  await page.inspect('shares');
  await page.getByRole('link', { name: ODD_NAME }).click();
  await rowOf(page, 'Exports', `simulated.invalid:/${share.id}`).waitFor();
  expect(await textOf(rowOf(page, 'Access rules', '192.0.2.0/24'))).toContain('Only read');
  expect(await whyLink(page)).toBe(`/console/decisions/${share.id}`);
  await page.inspect('share');

  await addShare(admin, { id: 'default' });
  await page.getByRole('link', { name: 'filer@netapp#quiet' }).click();
  await advice.getByText('nas@plain#disks is not a NetApp pool.').waitFor();
  expect(await page.getByRole('row').count()).toBe(2);

  // The demo has no thin pool and its stand-in never fails, so these are laid over a real reply.
  await page.route('**/berth/v1/pools?*', async (route) => {
    const json = await (await route.fetch()).json();
    Object.assign(json.pools[0], { provisioned_gb: 3000, thin: { ratio: 2, limit_gb: 4000, room_gb: 1000 } });
    json.active_iq.breaker = { state: 'open', failures: 3, retry_at: '2030-01-01T00:00:00Z' };
    await route.fulfill({ json });
  });
  await page.reload();
  expect(await textOf(advice)).toContain('Breaker open It is left alone after 3 failures.');
  expect(await textOf(page.getByRole('row').nth(1))).toMatch(
    /21% .* 75% Thin: 2.9 TiB of 3.9 TiB .* 1,000 GiB if thin/,
  );
});

it('shows a tenant its own routers and shares, and no host or pool', async () => {
  const { agents } = await ok(admin.network.get('/agents'));
  const theirs = [(await routingClient(admin).list('router', 'name=edge'))[0].id, 'reports', admin.projectId];
  const page = await open('/routers', { user: tenant, tolerated: [/404 .*v1\/routers/] });
  const menu = page.getByRole('navigation');
  await page.getByRole('link', { name: ODD_NAME }).click();
  await rowOf(page, 'Interfaces', 'backstage').waitFor();
  await rowOf(page, 'Floating IPs', site.floatingIp.floating_ip_address).waitFor();
  await menu.getByRole('link', { name: 'Shares' }).click();
  await page.getByRole('link', { name: ODD_NAME }).click();
  await rowOf(page, 'Access rules', '192.0.2.0/24').waitFor();
  await page.goBack();
  await page.getByRole('link', { name: failed.id }).click();
  expect(await textOf(page.getByRole('alert'))).toMatch(/^Could not place it: .* dedupe/);
  await page.inspect('share-failed');

  const seen = await page.seen();
  expect(
    [...agents.map(({ host }) => host), 'filer@', 'nas@', ...theirs].filter((word) => seen.includes(word)),
  ).toEqual([]);
  expect(await menu.getByRole('link', { name: 'Pools' }).count()).toBe(0);
  await page.visit(`/routers/${theirs[0]}`);
  expect(await textOf(page.getByRole('alert'))).toContain('could not be found');
});
