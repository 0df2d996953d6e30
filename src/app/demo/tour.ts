import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { Cloud } from '../cloud.ts';
import { ensure, furnish, type FLAVORS, type IMAGES } from './furniture.ts';
import { DEMO_GATEWAYS, DEMO_HOSTS, DEMO_ZONE } from './hardware.ts';
import { DEMO_NODES, enrolNodes } from './metal.ts';
import { ownClient, type Call } from './own-client.ts';
import { SAMPLE_ROUTER, addRouterFlavors, addSampleRouter } from './routers.ts';
import { DEMO_POOLS, SAMPLE_SHARE, addSampleShare, addShareTypes } from './storage.ts';

const BOOT_WITHIN_MS = 30_000;

const SERVERS: Record<string, [flavor: keyof typeof FLAVORS, image: keyof typeof IMAGES, network?: string]> = {
  web: ['small', 'plain'],
  database: ['gen2.medium', 'modern'],
  payroll: ['medium', 'legacy'],
  'too-big': ['huge', 'legacy'],
  analytics: ['metal.bonded', 'plain', 'fabric'],
};

/** The oldest first, each on a line of its own. */
async function reasonsFor(call: Call, id: string): Promise<string> {
  const { decisions } = await call<{ decisions: { summary: string }[] }>('GET', `/berth/v1/decisions/${id}`);
  return decisions.reduce((later, { summary }) => `\n    ${summary}${later}`, '');
}

const COLLECTIONS = { server: '/compute/v2.1/servers', share: '/share/v2/shares' };

async function outcomeOf(call: Call, kind: keyof typeof COLLECTIONS, id: string): Promise<string> {
  const end = performance.now() + BOOT_WITHIN_MS;
  while (performance.now() < end) {
    const { status } = (await call<Record<typeof kind, { status: string }>>('GET', `${COLLECTIONS[kind]}/${id}`))[kind];
    if (status !== 'BUILD' && status !== 'creating') return status + (await reasonsFor(call, id));
    await delay(10);
  }
  return 'still building';
}

interface Tour {
  readonly directory: string;
  /** The nodes and the sample servers, router and share make sense only on the demo's own hardware. */
  readonly withServers: boolean;
  readonly print: (text: string) => void;
}

async function giveTour(call: Call, { withServers, print }: Tour): Promise<void> {
  const ids = new Map([...(await furnish(call)), ...(await addRouterFlavors(call))]);
  await addShareTypes(call);
  if (withServers) {
    await enrolNodes(call, DEMO_ZONE);
    print(
      `The demo has ${DEMO_HOSTS.length} simulated hosts: old-* in cell1, with old devices, and the larger new-* in cell2.`,
    );
    print(`It also has ${Object.keys(DEMO_NODES).length} simulated bare-metal nodes, metal-*.\n`);
    for (const [name, [flavor, image, network = 'private']] of Object.entries(SERVERS)) {
      const fields = { flavorRef: ids.get(flavor), imageRef: ids.get(image), networks: [{ uuid: ids.get(network) }] };
      const { id } = await ensure(call, COLLECTIONS.server, name, fields);
      print(`  ${name} (flavor ${flavor}, image ${image}): ${await outcomeOf(call, 'server', id)}`);
    }
    print(`\nThe hosts ${[...DEMO_GATEWAYS.keys()].join(', ')} are also gateways, and carry routers.\n`);
    const reasons = await reasonsFor(call, await addSampleRouter(call, ids));
    print(`  ${SAMPLE_ROUTER.name} (router flavor ${SAMPLE_ROUTER.flavor}) joins private to public:${reasons}\n`);
    print(
      `There are ${DEMO_POOLS.length} simulated storage pools. A stand-in for Active IQ scores those on filer@netapp.\n`,
    );
    const outcome = await outcomeOf(call, 'share', await addSampleShare(call));
    print(`  ${SAMPLE_SHARE.name} (share type ${SAMPLE_SHARE.type}): ${outcome}\n`);
  }
}

/** Fills the cloud through its own API, and says where each server went and why. */
export async function furnishDemo(cloud: Cloud, tour: Tour): Promise<void> {
  // An older Berth noted this in a file, and not in the database.
  if (existsSync(join(tour.directory, 'demo-furnished'))) return;
  const token = await cloud.issueAdminToken();
  await cloud.withOwnAddress((own) => giveTour(ownClient(own, token), tour));
}

const shellWord = (text: string): string => (/^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function nextSteps({ publicUrl, cloudsFile }: Cloud): string {
  const program = relative(process.cwd(), process.argv[1] ?? '') === 'bin/berth' ? 'bin/berth' : 'berth';
  return [
    `\nOpen the console at ${publicUrl}/ and log in as admin, with the password in that file.`,
    '\nTry these next, in another terminal:\n',
    `  export OS_CLIENT_CONFIG_FILE=${shellWord(cloudsFile)}`,
    '  openstack --os-cloud berth server create --wait --flavor small --image legacy --network private mine',
    `  ${program} explain --os-cloud berth mine\n`,
    'And a router, whose flavor picks its driver:\n',
    '  flavor=$(openstack --os-cloud berth network flavor show resilient -f value -c id)',
    '  openstack --os-cloud berth router create --extra-property name=flavor_id,value=$flavor my-router',
    `  ${program} explain --os-cloud berth my-router\n`,
    'And a file share, placed by the advice of a stand-in for Active IQ:\n',
    '  openstack --os-cloud berth share create --wait --share-type netapp --name my-share NFS 10',
    `  ${program} explain --os-cloud berth my-share\n`,
  ].join('\n');
}
