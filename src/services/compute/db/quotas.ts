import { forbidden } from '../../../base/errors.ts';
import type { Finding } from '../../../audit/index.ts';
import type { Settings } from '../../../base/options.ts';
import { among, type Keys, type ReadTx, type WriteTx } from '../../../store/index.ts';
import type { Flavor } from '../model/flavor.ts';
import { UNLIMITED, ceilingOf, configuredLimits, headroom, overQuota, times } from '../model/quota.ts';
import type { Account, Amounts, Limits, quotaOptions } from '../model/quota.ts';
import type { InjectedFile } from '../model/server.ts';
import { countKeyPairs } from './key-pairs.ts';
import { mappingTables, type MappingRow } from './mapping-table.ts';
import { updateMapping } from './mappings.ts';
import {
  WHOLE_PROJECT,
  addUsage,
  readClassLimits,
  readQuota,
  setUsage,
  usageAmong,
  type Owner,
  type QuotaRow,
} from './quota-tables.ts';
import { groupCounts } from './server-groups.ts';

export interface ServerCharge extends Owner {
  readonly flavor: Pick<Flavor, 'vcpus' | 'ramMb'>;
  readonly min: number;
  readonly max: number;
  readonly groupId?: string;
  /** Of each server. */
  readonly metadataItems: number;
}

const costOf = ({ vcpus, ramMb }: ServerCharge['flavor']): Amounts => ({ cores: vcpus, instances: 1, ram: ramMb });

/** How many things of one cost fit in every account, up to `max`. Refuses if that is under `min`. */
function fit(accounts: readonly Account[], each: Amounts, min = 1, max = min): number {
  const full = accounts.find((account) => headroom(account, each) < min);
  if (full) throw overQuota(full, each, min);
  return Math.min(max, ...accounts.map((account) => headroom(account, each)));
}

function checkMetadata(accounts: readonly Account[], count: number): void {
  const allowed = Math.min(...accounts.map(({ limits }) => ceilingOf(limits.metadata_items)));
  if (count <= allowed) return;
  throw forbidden(`Quota exceeded for metadata_items: Maximum number of metadata items exceeds ${allowed}`);
}

async function countMembers(tx: ReadTx, groupId: string, userId: string): Promise<number> {
  const { count } = await mappingTables(tx)
    .selectFrom('server_mappings')
    .select(({ fn }) => fn.countAll<number>().as('count'))
    .where('group_id', '=', groupId)
    .where('user_id', '=', userId)
    .executeTakeFirstOrThrow();
  return count;
}

function serverTotals(tx: ReadTx, projects: Keys | undefined) {
  return mappingTables(tx)
    .selectFrom('server_mappings')
    .select(({ fn }) => [
      'project_id',
      'user_id',
      fn.countAll<number>().as('instances'),
      fn.sum<number>('vcpus').as('cores'),
      fn.sum<number>('ram_mb').as('ram'),
    ])
    .where(among('project_id', projects))
    .groupBy(['project_id', 'user_id'])
    .execute();
}

/** The counters that are wrong, each with its real `amount`. */
async function driftedCounters(tx: ReadTx, projects: Keys | undefined): Promise<(QuotaRow & { counted: number })[]> {
  const tallies = new Map<string, QuotaRow & { counted: number }>();
  function tallyOf(project_id: string, user_id: string, resource: QuotaRow['resource']) {
    const key = `${project_id} ${user_id} ${resource}`;
    const tally = tallies.get(key) ?? { project_id, user_id, resource, counted: 0, amount: 0 };
    tallies.set(key, tally);
    return tally;
  }
  for (const row of await usageAmong(tx, projects))
    tallyOf(row.project_id, row.user_id, row.resource).counted = row.amount;
  const real = [...(await serverTotals(tx, projects)), ...(await groupCounts(tx, projects))];
  for (const { project_id, user_id, ...totals } of real) {
    for (const [resource, amount] of Object.entries<number>(totals) as [QuotaRow['resource'], number][]) {
      for (const user of [WHOLE_PROJECT, user_id]) tallyOf(project_id, user, resource).amount += amount;
    }
  }
  return [...tallies.values()].filter(({ counted, amount }) => counted !== amount);
}

async function recount(tx: WriteTx, projectId: string): Promise<void> {
  for (const counter of await driftedCounters(tx, projectId)) await setUsage(tx, counter);
}

/** Limits and usage. Usage is a counter that changes in the same transaction as the thing that it counts. */
export class Quotas {
  readonly #configured: Limits;

  constructor(settings: Settings<typeof quotaOptions>) {
    this.#configured = configuredLimits(settings);
  }

  async classLimits(tx: ReadTx, className: string): Promise<Limits> {
    return { ...this.#configured, ...(await readClassLimits(tx, className)) };
  }

  /** A user's limit falls back to the project's, that to the default class, and that to the configuration. */
  async accounts(tx: ReadTx, owner: Owner): Promise<[project: Account, user: Account]> {
    const { classLimits, projectLimits, userLimits, projectUsage, userUsage } = await readQuota(tx, owner);
    const limits = { ...this.#configured, ...classLimits, ...projectLimits };
    return [
      { limits, used: projectUsage },
      { limits: { ...limits, ...userLimits }, used: userUsage },
    ];
  }

  /** Charges for as many servers as fit, from `min` to `max`, and gives that number. Call before adding mappings. */
  async chargeServers(tx: WriteTx, charge: ServerCharge): Promise<number> {
    const { groupId, userId, min } = charge;
    const accounts = await this.accounts(tx, charge);
    checkMetadata(accounts, charge.metadataItems);
    const each = costOf(charge.flavor);
    let count = fit(accounts, each, min, charge.max);
    if (groupId !== undefined && accounts.some(({ limits }) => limits.server_group_members !== UNLIMITED)) {
      const used = { server_group_members: await countMembers(tx, groupId, userId) };
      const inGroup = accounts.map(({ limits }) => ({ limits, used }));
      count = fit(inGroup, { server_group_members: 1 }, min, count);
    }
    await addUsage(tx, charge, times(each, count));
    return count;
  }

  /** Call once, in the transaction that deletes the server's mapping. */
  refundServer(tx: WriteTx, server: Owner & ServerCharge['flavor']): Promise<void> {
    return addUsage(tx, server, times(costOf(server), -1));
  }

  /** Charges a server for another size. Only growth can be refused, and only with `mayRefuse`. */
  async recharge(
    tx: WriteTx,
    mapping: MappingRow,
    size: ServerCharge['flavor'],
    { mayRefuse = false } = {},
  ): Promise<void> {
    const owner = { projectId: mapping.project_id, userId: mapping.user_id };
    const [cores, ram] = [size.vcpus - mapping.vcpus, size.ramMb - mapping.ram_mb];
    if (cores === 0 && ram === 0) return;
    if (mayRefuse) fit(await this.accounts(tx, owner), { cores: Math.max(0, cores), ram: Math.max(0, ram) });
    await addUsage(tx, owner, { cores, ram });
    await updateMapping(tx, mapping.id, { vcpus: size.vcpus, ram_mb: size.ramMb });
  }

  /** Gives the check as a function, since metadata is written in a cell, where no limit can be read. */
  async metadataCheck(tx: ReadTx, owner: Owner): Promise<(count: number) => void> {
    const accounts = await this.accounts(tx, owner);
    return (count) => checkMetadata(accounts, count);
  }

  async checkInjectedFiles(tx: ReadTx, owner: Owner, files: readonly InjectedFile[]): Promise<void> {
    if (files.length === 0) return;
    const accounts = await this.accounts(tx, owner);
    function check(resource: keyof Limits, amount: number, what: string): void {
      const allowed = Math.min(...accounts.map(({ limits }) => ceilingOf(limits[resource])));
      if (amount > allowed)
        throw forbidden(`Quota exceeded for ${resource}: Personality file ${what} exceeds maximum ${allowed}`);
    }
    check('injected_files', files.length, 'count');
    for (const { path, contents } of files) {
      check('injected_file_path_bytes', Buffer.byteLength(path), 'path');
      check('injected_file_content_bytes', Buffer.from(contents, 'base64').length, 'content');
    }
  }

  async chargeGroup(tx: WriteTx, owner: Owner): Promise<void> {
    fit(await this.accounts(tx, owner), { server_groups: 1 });
    await addUsage(tx, owner, { server_groups: 1 });
  }

  refundGroup(tx: WriteTx, owner: Owner): Promise<void> {
    return addUsage(tx, owner, { server_groups: -1 });
  }

  /** Key pairs belong to no project, so all of a user's count against the limit in the project at hand. */
  async checkRoomForKeyPair(tx: ReadTx, owner: Owner): Promise<void> {
    const used = { key_pairs: await countKeyPairs(tx, owner.userId) };
    const accounts = (await this.accounts(tx, owner)).map(({ limits }) => ({ limits, used }));
    fit(accounts, { key_pairs: 1 });
  }

  /** Compares each counter with the servers and groups that exist. */
  async audit(tx: ReadTx, projects?: Keys): Promise<Finding[]> {
    return (await driftedCounters(tx, projects)).map(({ project_id, user_id, resource, amount, counted }) => {
      const whose = `${user_id === WHOLE_PROJECT ? '' : `user ${user_id} in `}project ${project_id}`;
      return {
        kind: 'quota-drift',
        resource: project_id,
        message: `The quota counter for ${resource} of ${whose} is ${counted}, but the real usage is ${amount}.`,
        repair: {
          does: "Count the project's usage again.",
          run: ({ write }) => write((later) => recount(later, project_id)),
        },
      };
    });
  }
}
