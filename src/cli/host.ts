import type { Command } from 'commander';
import { OperatorError } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import type { HostSummary } from '../fleet/index.ts';
import { connectToCloud } from './cloud-client/index.ts';
import { cellOption, createJoinToken, hostName, wholeNumber, zoneOption } from './host-arguments.ts';
import { reportingCommand, show, table, type Columns, type Common } from './output.ts';

const COLUMNS: Columns<HostSummary> = {
  NAME: (host) => host.name,
  KIND: (host) => (host.simulated ? 'simulated' : 'real'),
  STATE: (host) => host.state,
  CELL: (host) => host.cell,
  ZONE: (host) => host.zone ?? '-',
  VCPUS: (host) => host.vcpus ?? '-',
  MEMORY_MB: (host) => host.memory_mb ?? '-',
  DISK_GB: (host) => host.disk_gb ?? '-',
  SHARE_BACKENDS: (host) => host.share_backends.join(',') || '-',
};

export function addHostCommand(program: Command): void {
  const host = program.command('host').description('list, admit and remove hosts');
  const subcommand = (name: string, description: string): Command => reportingCommand(host, name, description);

  subcommand('list', 'list the hosts, real and simulated').action(async (options: Common) => {
    const reply = await (await connectToCloud(options)).request<{ hosts: HostSummary[] }>('berth', 'GET', '/v1/hosts');
    show(options, reply, () => (reply.hosts.length > 0 ? table(COLUMNS, reply.hosts) : 'There are no hosts.'));
  });

  subcommand('token', 'print a token with which one `berth agent` can join')
    .addOption(cellOption())
    .addOption(zoneOption())
    .option('--host <name>', 'for this host only, which may be one that has lost its credential', hostName)
    .option('--expires-in <seconds>', 'at most 604800 (default: 3600)', wholeNumber)
    .action(async (options: Common & { cell?: string; zone?: string; host?: string; expiresIn?: number }) => {
      const terms = { cell: options.cell, zone: options.zone, host: options.host, expires_in: options.expiresIn };
      const issued = await createJoinToken(await connectToCloud(options), terms);
      show(options, issued, () => issued.token);
    });

  subcommand('release', 'after a restore, make a guest or volume that has changed since as the backup says')
    .argument('<id>', 'as `berth audit` gives it')
    .action(async (id: string, options: Common) => {
      const cloud = await connectToCloud(options);
      const reply = await cloud.request<{ hosts: string[] }>('berth', 'DELETE', `/v1/holds/${encodeURIComponent(id)}`);
      if (reply.hosts.length === 0) throw new OperatorError(`No host holds ${clip(id)} as changed since a backup.`);
      show(options, reply, () => `Released ${id} on ${reply.hosts.join(' and ')}.`);
    });

  subcommand('remove', 'remove a host that has no servers or shares, and revoke its credential')
    .argument('<name>', "the host's name", hostName)
    .action(async (name: string, options: Common) => {
      await (await connectToCloud(options)).request('berth', 'DELETE', `/v1/hosts/${name}`);
      show(options, { removed: name }, () => `Removed host ${name}.`);
    });
}
