import { readFileSync } from 'node:fs';
import { beforeAll, expect, it } from 'vitest';
import { baremetalOf, enrol } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { logIn, startConsole } from '../../support/console.ts';
import { addVif } from '../../support/provisioning.ts';

const ODD_NAME = `<img src=x> 存储 ${'n'.repeat(240)}`;

let admin, open;

beforeAll(async () => {
  ({ admin, open } = await startConsole());
});

const drawing = (page, words) => page.getByRole('img', { name: words }).waitFor();

it('pages through the nodes, and draws how one is wired', async () => {
  const { node } = await enrol(admin, {
    node: {
      name: 'a-wired',
      network_interface: 'flat',
      traits: ['CUSTOM_BONDED'],
      instance_info: { traits: ['CUSTOM_BONDED'] },
    },
    groups: [{ name: 'bond0' }],
    ports: [
      {
        name: 'eth0',
        category: 'slow',
        vendor: '<img src=x>',
        local_link_connection: { switch_id: '52:54:00:aa:00:01', port_id: 'Gi0/7' },
      },
      ...['eth1', 'eth2'].map((name) => ({ name, category: 'fast', available_for_dynamic_portgroup: true })),
      ...['eth3', 'eth4'].map((name) => ({ name, group: 0 })),
    ],
  });
  const [fabric] = (await ok(admin.network.get('/networks?name=fabric'))).networks;
  for (const network of [fabric.id, await admin.addNetwork({ name: ODD_NAME })])
    await ok(baremetalOf(admin).post(`/nodes/${node.uuid}/vifs`, { id: await addVif(admin, network) }));
  await Promise.all(Array.from({ length: 21 }, (_, at) => enrol(admin, { node: { name: `spare-${at + 10}` } })));

  const page = await open('/nodes');
  await page.getByRole('row', { name: /metal-\d Simulated Active .* analytics/ }).waitFor();
  await page.inspect('nodes');
  await page.getByRole('button', { name: 'Next' }).click();
  await page.getByRole('link', { name: 'spare-30' }).waitFor();
  expect(await page.getByRole('row').count()).toBe(2);
  await page.getByLabel('State').selectOption('error');
  await page.getByText('No node matches').waitFor();
  await page.getByLabel('State').selectOption('enroll');
  await page.getByRole('link', { name: 'a-wired' }).click();

  const wired = `eth0 carries ${ODD_NAME}. A bond of eth1 and eth2 carries fabric. A bond of eth3 and eth4 carries nothing.`;
  await drawing(page, wired);
  await page.getByRole('row', { name: /eth2 .* fabric 802\.3ad/ }).waitFor();
  expect(await page.locator('main img').count()).toBe(0);
  await page.inspect('node');

  await page.getByRole('link', { name: 'Try rules on this node' }).click();
  await page.getByRole('heading', { name: 'Rules in force' }).waitFor();
  await drawing(page, wired);
});

it('marks an error in place, redraws the plan, and keeps the draft out of the cloud', async () => {
  const { rules } = await ok(admin.berth.get('/port-rules'));
  const page = await open('/port-rules', { tolerated: [/status of 401/] });
  const editor = page.getByLabel('Rule file');
  expect(await editor.inputValue()).toBe(rules);
  await page.getByLabel('Flavor').selectOption({ label: 'metal.bonded' });
  await page.getByLabel('Networks').fill('fabric');
  await page.keyboard.press('Enter');
  await page.getByText('3 of 4 nodes fit').waitFor();
  await page.getByText('1 port matches its filter, and it needs 2').waitFor();
  await drawing(page, /A bond of .* carries fabric/);

  await editor.fill(rules.replace('port.category', 'port.categry'));
  const place = page.getByRole('button', { name: 'Line 4, column 13' });
  await place.waitFor();
  expect(await page.locator('.editor mark').textContent()).toBe('port.categry');
  expect(await page.locator('.editor-gutter .troubled').textContent()).toBe('4');
  await page.getByText('From the last valid text').waitFor();
  await page.inspect('rules-error');

  await place.press('Enter');
  for (const key of [...Array(10).fill('ArrowRight'), 'o', 'Control+End']) await page.keyboard.press(key);
  const fallback = "  - action: attach_port\n    filter: port.category == 'fast'\n";
  await page.keyboard.insertText(fallback);
  await page.getByText('4 of 4 nodes fit').waitFor();
  await page.keyboard.press('Tab');
  expect(await page.evaluate('document.activeElement.tagName')).not.toBe('TEXTAREA');

  const { token } = JSON.parse(await page.evaluate("localStorage['berth.session']")).session;
  await ok(admin.identity.request('DELETE', '/auth/tokens', undefined, { 'x-subject-token': token }));
  await page.reload();
  await logIn(page, 'admin');
  await page.getByText('4 of 4 nodes fit').waitFor();
  const [file] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download' }).click(),
  ]);
  expect(readFileSync(await file.path(), 'utf8')).toBe(rules + fallback);
  expect((await ok(admin.berth.get('/port-rules'))).rules).toBe(rules);

  await page.getByRole('button', { name: 'Discard' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Discard' }).click();
  await page.getByRole('button', { name: 'Draw metal-4' }).click();
  await page.getByText('Does not fit').waitFor();
  expect(await editor.inputValue()).toBe(rules);
  await page.inspect('rules-misfit');
});

it('shows a tenant neither nodes nor rules', async () => {
  const page = await open('/nodes/metal-1', { user: await admin.addUser('member', 'tenants') });
  await page.getByText('Your roles do not allow this page').waitFor();
  await page.visit('/port-rules');
  await page.getByText('Your roles do not allow this page').waitFor();
  expect(await page.seen()).not.toMatch(/metal-\d|CUSTOM_BONDED/);
});
