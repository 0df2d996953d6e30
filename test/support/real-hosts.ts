import { ok } from './client.ts';
import { spawnBerth } from './programs.ts';

/** Software emulation, because under nested KVM the BIOS takes many times as long. Never the machine's own switch. */
export const agentArguments = ({ uri, ovsdb = 'none' }, state, ...more) => [
  ...['agent', '--libvirt-uri', uri, '--state-dir', state, '--virt-type', 'qemu', '--ovsdb', ovsdb],
  ...more,
];

export async function startAgent(args, env) {
  const agent = spawnBerth(args, { env });
  await agent.printed(/^Host \S+ is ready/);
  return agent;
}

/** Uploads a `bootDisk`, whose guest is not waited for at a shutdown, and gives the image's id. */
export async function addBootImage(admin, name, { data }, properties) {
  const fields = { name, disk_format: 'qcow2', container_format: 'bare', os_shutdown_timeout: '0', ...properties };
  const { id } = await ok(admin.image.post('/images', fields));
  await ok(admin.image.put(`/images/${id}/file`, data, { 'content-type': 'application/octet-stream' }));
  return id;
}

export const consoleOf = async (user, id) => (await ok(user.act(id, { 'os-getConsoleOutput': {} }))).output;
