import { beforeAll, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { logIn, startConsole } from '../../support/console.ts';

let admin, open;

beforeAll(async () => {
  ({ admin, open } = await startConsole());
});

const tokenOf = async (page) => JSON.parse(await page.evaluate("localStorage['berth.session']")).session.token;
const isValid = async (token) =>
  (await admin.identity.get('/auth/tokens', { 'x-subject-token': token })).status === 200;

it('says why a login fails, and revokes the token at logout', async () => {
  const page = await open('/', { user: null, tolerated: [/401 .*auth\/tokens/] });
  await logIn(page, 'admin', 'wrong');
  await page
    .getByRole('alert')
    .getByText(/password/)
    .waitFor();
  await page.inspect('login');

  await logIn(page, ' admin ');
  await page.getByRole('button', { name: 'Log out' }).waitFor();
  await page.inspect('shell');
  const token = await tokenOf(page);
  expect(await isValid(token)).toBe(true);
  await page.getByRole('button', { name: 'Log out' }).click();
  await page.getByLabel('Password').waitFor();
  await expect.poll(() => isValid(token), { timeout: 10_000 }).toBe(false);
  expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(token);
});

const menuOf = (page) => page.getByRole('navigation', { name: 'Main' }).getByRole('link');

it('leads an expired login back to the same page', async () => {
  const page = await open('/decisions?kind=server', { tolerated: [/401/] });
  await page.getByRole('heading', { name: 'Decisions' }).waitFor();
  const address = page.url();
  await ok(admin.identity.delete('/auth/tokens', { 'x-subject-token': await tokenOf(page) }));
  await page.reload();
  await page.getByText('Your login has expired').waitFor();
  expect(await page.getByLabel('User name').inputValue()).toBe('admin');

  await page.keyboard.type('secret');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Decisions' }).waitFor();
  expect(page.url()).toBe(address);
});

it('shows a tenant only the pages of a tenant, and one project at a time', async () => {
  const user = await admin.addUser('member', 'apples');
  const neighbour = await admin.addUser('member', 'pears');
  const [role] = (await ok(admin.identity.get('/roles?name=member'))).roles;
  await ok(admin.identity.put(`/projects/${neighbour.projectId}/users/${user.userId}/roles/${role.id}`));
  const flavorRef = await admin.addFlavor();
  await user.boot({ name: 'apple-tree', flavorRef });
  await neighbour.boot({ name: 'pear-tree', flavorRef });

  const page = await open('/', { user });
  await page.getByRole('link', { name: 'apple-tree' }).waitFor();
  expect(await menuOf(page).allTextContents()).toEqual(['Servers', 'Routers', 'Shares', 'Decisions']);
  expect(await page.seen()).not.toContain('pear-tree');

  await page.getByRole('banner').getByLabel('Project').selectOption({ label: 'pears' });
  await page.getByRole('link', { name: 'pear-tree' }).waitFor();
  expect(await page.content()).not.toContain('apple-tree');

  await page.visit('/fleet');
  await page.getByText('Your roles do not allow this page.').waitFor();
  await page.visit('/nowhere');
  await page.getByText('There is no page at this address.').waitFor();
  await page.inspect('not-found');
});

it('opens the menu of a narrow window by keyboard', async () => {
  const page = await open('/pools');
  await page.setViewportSize({ width: 390, height: 800 });
  await menuOf(page).first().waitFor({ state: 'hidden' });
  await page.getByRole('button', { name: 'Menu' }).focus();
  for (const key of ['Enter', 'Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('heading', { name: 'Fleet' }).waitFor();
  await menuOf(page).first().waitFor({ state: 'hidden' });
  expect(await page.evaluate('document.activeElement.tagName')).toBe('MAIN');
});
