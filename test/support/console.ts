import { mkdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect } from 'vitest';
import { launchBrowser } from '../../bench/browser.ts';
import { ok } from './client.ts';
import { serveBerth } from './programs.ts';
import { afterwards } from './scope.ts';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const WIDE = { width: 1360, height: 860 };
const NARROW = { width: 390, height: 800 };
/** If it names a directory, each inspection leaves its screenshots there. */
export const SHOTS = process.env.BERTH_TEST_SHOTS;

export async function logIn(page, name, password = 'secret') {
  await page.getByLabel('User name').fill(name);
  await page.getByLabel('Password').fill(password);
  await page.keyboard.press('Enter');
}

async function seriousFindings(page, options = {}) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(AXE);
  const { violations } = await page.evaluate(`axe.run(${JSON.stringify({ resultTypes: ['violations'], ...options })})`);
  return violations
    .filter(({ impact }) => ['serious', 'critical'].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
}

/** Fails on a serious finding of axe, in light or in dark, and if a narrow window has to scroll sideways. */
async function inspect(page, name) {
  const shoot = (look) => SHOTS && page.screenshot({ path: join(SHOTS, `${name}-${look}.png`), fullPage: true });
  if (SHOTS) mkdirSync(SHOTS, { recursive: true });
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  await shoot('light');
  expect(await seriousFindings(page), name).toEqual([]);
  await page.emulateMedia({ colorScheme: 'dark' });
  await shoot('dark');
  expect(await seriousFindings(page, { runOnly: ['color-contrast'] }), `${name}, dark`).toEqual([]);
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize(NARROW);
  await expect
    .poll(() => page.evaluate('document.documentElement.scrollWidth'), { message: `${name}, narrow`, timeout: 10_000 })
    .toBeLessThanOrEqual(NARROW.width);
  await shoot('narrow');
  await page.setViewportSize(WIDE);
}

/** `berth serve`, the demo by default, and a browser. Call it once in a file, from `beforeAll`. */
export async function startConsole(args = ['--demo'], options = {}) {
  const [berth, browser] = await Promise.all([serveBerth(args, options), launchBrowser()]);
  afterwards(() => browser.close());
  const admin = await berth.login();

  /**
   * Opens a view, such as `/servers`, as `user`: a `cloudUser`, or `null` to stay at the login form. The test fails
   * on any error in the browser's console that no pattern in `tolerated` matches. `cloud` is another cloud to open.
   */
  async function open(path, { cloud = { url: berth.url, admin }, user = cloud.admin, tolerated = [] } = {}) {
    const context = await browser.newContext({ viewport: WIDE, colorScheme: 'light', reducedMotion: 'reduce' });
    context.setDefaultTimeout(45_000);
    const page = await context.newPage();
    const errors = [];
    const replies = [];
    page.on('pageerror', (error) => errors.push(String(error.stack)));
    page.on('console', (line) => line.type() === 'error' && errors.push(`${line.text()} ${line.location().url}`));
    page.on(
      'request',
      (request) =>
        request.url().startsWith('http') &&
        !request.url().startsWith(`${cloud.url}/`) &&
        errors.push(`Fetched ${request.url()}`),
    );
    page.on('requestfinished', (request) => {
      if (request.resourceType() !== 'fetch') return;
      // The body of a reply to a page that was left is gone.
      replies.push(
        request
          .response()
          .then((reply) => reply.text())
          .catch(() => ''),
      );
    });
    afterwards(async () => {
      const unexpected = errors.filter((error) => !tolerated.some((pattern) => pattern.test(error)));
      await context.close();
      expect(unexpected).toEqual([]);
    });

    const visit = (view) => page.goto(cloud.url + (view === '/' ? view : `/console${view}`));
    await visit(path);
    if (user) {
      await logIn(page, (await ok(cloud.admin.identity.get(`/users/${user.userId}`))).user.name);
      await page.getByRole('button', { name: 'Log out' }).waitFor();
    }
    return Object.assign(page, {
      visit,
      /** `name` is that of the screenshots. */
      inspect: (name) => inspect(page, name),
      /** All that the user could have seen: the page, and every reply so far. */
      seen: async () => [await page.content(), ...(await Promise.all(replies))].join('\n'),
    });
  }
  return { berth, admin, open };
}
