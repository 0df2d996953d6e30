// Runs each page's commands, in order, against a demo of its own.
import { dirname } from 'node:path';
import { expect, it } from 'vitest';
import { examplesIn } from '../support/docs.ts';
import { BERTH, runProgram, serveBerth } from '../support/programs.ts';
import { scratchDirectory } from '../support/scope.ts';

const idOf = (what, column = 'id') => `$(openstack ${what} -f value -c ${column} | head -1)`;
const boot = (name, more = '') =>
  `openstack server create --wait --flavor small --image plain --network private ${more} ${name}`;
const provider = (name) => idOf(`resource provider list --name ${name}`, 'uuid');
const gateway = (host) => idOf(`network agent list --host ${host}`, 'ID');
const SNAPSHOT = 'berth snapshot --output cloud.json';

const EVERYWHERE = {
  FLAVOR: 'small',
  IMAGE: 'plain',
  'http://127.0.0.1:8770': '$URL',
  'berth-data/': '$DATA/',
};

/**
 * `before` makes what the page takes for granted, and `words` fills in its placeholders. `without` matches the blocks
 * that change the machine or need another one: the tests of the real drivers cover those.
 */
const PAGES = {
  'baremetal.md': {
    before: ['openstack port create --network fabric vif'],
    words: {
      NETWORK_PORT_UUID: idOf('port show vif'),
      SERVER_ID: idOf('server show analytics'),
    },
    without: /ipmi_address/,
  },
  'compute-administration.md': {
    before: ['openstack project create research', "ssh-keygen -q -t ed25519 -N '' -f id_ed25519"],
    words: { '~/.ssh/': '', 'node-7': 'new-7', '--zone east': '--zone az1' },
  },
  'drain.md': {
    before: ['openstack server delete --wait payroll analytics', SNAPSHOT],
    words: { 'm1.large=m2.large': 'gen1.medium=gen2.medium', 'run plan.json': 'run plan.json --yes' },
  },
  'hosts.md': { words: { NAME: "$(berth host list | awk '/^old-/ { print $1 }' | tail -1)" }, without: /berth agent/ },
  'identity.md': { words: { '--password-prompt': '--password secret' } },
  'images.md': { before: ['qemu-img create -q -f qcow2 debian.qcow2 1M'] },
  'moves.md': {
    before: [boot('web-1')],
    words: { '--flavor large': '--wait --flavor medium' },
  },
  'networks.md': {
    before: [
      'openstack project create research',
      'openstack network create data',
      'openstack subnet create --network data --subnet-range 10.1.0.0/24 data',
    ],
  },
  'ovn.md': { before: ['openstack network set --name old-public public'], without: /^(?!openstack|pki)/ },
  'placement.md': { words: { PROVIDER: provider('new-1') } },
  'port-rules.md': {
    before: ['openstack baremetal node set metal-1 --name r1n1', 'openstack flavor create metal.fast'],
  },
  'router-drivers.md': {
    words: { '--driver firewall': '--driver ha', PROFILE_ID: idOf('network flavor profile list', 'ID') },
  },
  'routers.md': {
    before: [
      'openstack router set --name first edge',
      'openstack network create web',
      'openstack subnet create --network web --subnet-range 10.0.0.0/24 web-v4',
      'openstack port create --network web web-port',
      `other=${idOf('network flavor show basic')}`,
    ],
    words: {
      AGENT: idOf('network agent list --router edge', 'ID'),
      OTHER: gateway('new-25'),
    },
  },
  'scheduling.md': { words: { HOST_UUID: provider('new-1'), NIC_UUID: provider('host-1:eth0') } },
  'security-groups.md': {},
  'share-administration.md': {
    words: {
      'create default': 'create plain',
      PROJECT_ID: idOf('project show admin'),
      PROJECT: 'admin',
      'nas1@flash': 'nas@plain',
      SHARE_ID: idOf('share show reports'),
    },
  },
  'share-scheduling.md': { words: { 'my-share': 'reports' } },
  'shares.md': { words: { 'create default': 'create plain' } },
  'troubleshooting.md': {},
  'what-if.md': {},
};

const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

function scriptOf(page, { before = [], words = {}, without }) {
  const filled = { ...EVERYWHERE, ...words };
  const placeholder = new RegExp(`(?<![A-Z_])(${Object.keys(filled).map(escaped).join('|')})(?![A-Z_])`, 'g');
  const blocks = examplesIn(page, 'sh').filter((block) => !without?.test(block));
  expect(blocks).not.toEqual([]);
  const commands = blocks.map((block) =>
    block.replace(placeholder, (word) => filled[word]).replace(/^(.*?)\s+# exits 1$/gm, '$1 || [ $? = 1 ]'),
  );
  return [`PATH='${dirname(BERTH)}':$PATH`, 'curl() { command curl -sSf "$@"; }', ...before, ...commands].join('\n');
}

it.for(Object.keys(PAGES))('runs the commands of %s', async (page) => {
  const demo = await serveBerth(['--demo']);
  await demo.printed(/Try these next/);
  const { code, stdout, stderr } = await runProgram('bash', ['-exc', scriptOf(page, PAGES[page])], {
    env: { ...demo.clientEnv, URL: demo.url, DATA: demo.directory },
    cwd: scratchDirectory(),
  });
  expect(code, `${stdout.slice(-600)}\n${stderr.slice(-900)}`).toBe(0);
});
