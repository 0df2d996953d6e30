import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Page } from 'playwright-core';
import { seededRandom } from '../src/base/random.ts';
import { writeSnapshotFile, type Snapshot } from '../src/snapshot/index.ts';
import { launchBrowser } from './browser.ts';
import { PASSWORD, inScratch, percentile, report, whileServing } from './rig.ts';
import { bigSnapshot } from './snapshots.ts';

const HOSTS = 10_000;
const SERVERS = 200_000;
const LOADS = 5;
const VIEWPORT = { width: 1360, height: 860 };

/** Hosts that are all alike would compress and draw better than real ones, so each loses a random share of its servers. */
function unevenSnapshot(): Snapshot {
  const snapshot = bigSnapshot({ hosts: HOSTS, servers: SERVERS });
  const random = seededRandom(1);
  const shares = new Map(snapshot.hosts.map(({ name }) => [name, random()]));
  return {
    ...snapshot,
    hosts: snapshot.hosts.map((host) => ({ ...host, up: random() > 0.005, disabled: random() < 0.01 })),
    servers: snapshot.servers.filter(({ host }) => random() < (shares.get(host ?? '') ?? 0)),
  };
}

async function logIn(browser: Browser, url: string): Promise<BrowserContextOptions['storageState']> {
  const page = await browser.newPage();
  await page.goto(`${url}/console/nowhere`);
  await page.getByLabel('User name').fill('admin');
  await page.getByLabel('Password').fill(PASSWORD);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Log out' }).waitFor();
  const state = await page.context().storageState();
  await page.close();
  return state;
}

/** Looks at every frame, where Playwright's own waiting would look only twice a second. */
const untilPainted = (page: Page, condition: string): Promise<unknown> =>
  page.evaluate(`new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error('The map did not become usable in a minute.')), 60_000);
    const look = () => (${condition} ? setTimeout(resolve) : requestAnimationFrame(look));
    requestAnimationFrame(look);
  })`);

/** With an empty cache. The map is usable once it is drawn, and has answered a key by naming the very last host. */
async function load(browser: Browser, url: string, storageState: BrowserContextOptions['storageState']) {
  const page = await browser.newPage({ storageState, viewport: VIEWPORT });
  const sizes: Promise<number>[] = [];
  page.on('requestfinished', (request) => {
    sizes.push(request.sizes().then((size) => size.responseHeadersSize + size.responseBodySize));
  });
  const began = performance.now();
  await page.goto(`${url}/console/fleet`, { waitUntil: 'commit' });
  await untilPainted(page, "document.querySelector('.fleet-cell:last-child .tiles path')");
  await page.locator('.fleet-cell:last-child .tiles a').press('End');
  await untilPainted(page, `document.querySelector('.tile-tip strong')?.textContent === 'host-${HOSTS}'`);
  const seconds = (performance.now() - began) / 1000;
  await page.waitForLoadState('networkidle');
  const bytes = (await Promise.all(sizes)).reduce((sum, size) => sum + size, 0);
  await page.close();
  return { seconds, bytes };
}

async function measure(url: string): Promise<void> {
  const browser = await launchBrowser();
  try {
    const storageState = await logIn(browser, url);
    const loads = [];
    for (let count = 0; count < LOADS; count++) loads.push(await load(browser, url, storageState));
    const times = loads.map(({ seconds }) => seconds);
    const time = `${percentile(times, 0.5).toFixed(2)} s median, ${Math.max(...times).toFixed(2)} s worst`;
    report(`Console, until the map of ${HOSTS} hosts is usable`, time, '2 s');
    const kilobytes = Math.max(...loads.map(({ bytes }) => bytes)) / 1000;
    report('Console, first load with its data, as sent', `${kilobytes.toFixed(0)} kB`, '300 kB');
  } finally {
    await browser.close();
  }
}

export const measureConsole = (): Promise<void> =>
  inScratch(async (directory) => {
    const file = join(directory, 'snapshot.json');
    writeSnapshotFile(file, unevenSnapshot());
    await whileServing(directory, ['--snapshot', file], ({ url }) => measure(url));
  });
