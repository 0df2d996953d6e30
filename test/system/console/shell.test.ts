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
