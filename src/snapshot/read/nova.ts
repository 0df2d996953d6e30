// The compute API: its version, its hosts and its catalogue.
import { Type } from 'typebox';
import { forEachAtOnce } from '../../base/concurrency.ts';
import { OperatorError } from '../../base/errors.ts';
import { unlessGone } from '../../placement-client/index.ts';
import type { Snapshot, SnapshotFlavor } from '../format.ts';
import { withoutSecrets } from '../privacy.ts';
import { anyPairs, maybe, text, whole, type Service, type Survey } from './survey.ts';

/** Minor microversions. From the oldest on, a hypervisor has its provider's UUID. */
const [OLDEST, NEWEST] = [53, 100];
/** After it, Nova asks every host for its uptime, one by one, and does not tell its free disk. */
const LAST_QUICK_HYPERVISORS = 87;
const FLAVORS_WITH_SPECS = 61;

export interface Nova {
  readonly api: Service;
  /** 87 for 2.87. */
  readonly minor: number;
}

export async function connectToNova(survey: Survey): Promise<Nova> {
  const api = survey.service('/v2.1', 'compute');
  const { version } = (await api.get('/', Type.Object({ version: Type.Object({ version: text }) }))).version;
  const minor = Math.min(Number(/^2\.(\d+)$/.exec(version)?.[1] ?? 0), NEWEST);
  if (minor >= OLDEST) return { api: api.at(`2.${minor}`), minor };
  throw new OperatorError(`It stops at microversion 2.${minor}, and 2.${OLDEST} (Pike) is needed.`);
}

export interface ComputeService {
  readonly host: string;
  readonly zone: string | undefined;
  readonly disabled: boolean;
  readonly up: boolean;
  readonly isInDownCell: boolean;
}

export const readServices = ({ api }: Nova): Promise<ComputeService[]> =>
  api.list({
    task: 'compute services',
    path: '/os-services',
    key: 'services',
    query: { binary: 'nova-compute' },
    paging: 'none',
    item: Type.Object({ host: text, status: text, state: maybe(text), zone: maybe(text) }),
    idOf: ({ host }) => host,
    keep: ({ host, status, state, zone }) => ({
      host,
      zone: zone ?? undefined,
      disabled: status === 'disabled',
      up: state === 'up',
      isInDownCell: status === 'UNKNOWN',
    }),
  });

export interface Hypervisor {
  readonly id: string;
  readonly name: string;
  readonly service: string;
  readonly type: string;
  readonly version: number;
  readonly disabled: boolean;
  readonly up: boolean;
  readonly diskShortfallGb?: number;
}

export const readHypervisors = ({ api, minor }: Nova): Promise<Hypervisor[]> =>
  api.at(`2.${Math.min(minor, LAST_QUICK_HYPERVISORS)}`).list({
    task: 'hypervisors',
    path: '/os-hypervisors/detail',
    key: 'hypervisors',
    item: Type.Object({
      id: text,
      hypervisor_hostname: maybe(text),
      hypervisor_type: maybe(text),
      hypervisor_version: maybe(whole),
      free_disk_gb: maybe(Type.Integer()),
      disk_available_least: maybe(Type.Integer()),
      state: text,
      status: text,
      service: Type.Object({ host: text }),
    }),
    idOf: ({ id }) => id,
    keep: (each) => ({
      id: each.id,
      name: each.hypervisor_hostname ?? each.service.host,
      service: each.service.host,
      type: each.hypervisor_type ?? 'unknown',
      version: each.hypervisor_version ?? 0,
      disabled: each.status === 'disabled',
      up: each.state === 'up',
      diskShortfallGb: Math.max(0, (each.free_disk_gb ?? -Infinity) - (each.disk_available_least ?? Infinity)),
    }),
  });

/** Their `hosts` are those of services. */
export const readAggregates = ({ api }: Nova): Promise<Snapshot['aggregates']> =>
  api.list({
    task: 'aggregates',
    path: '/os-aggregates',
    key: 'aggregates',
    paging: 'none',
    item: Type.Object({ id: whole, uuid: text, name: text, metadata: maybe(anyPairs), hosts: maybe(Type.Array(text)) }),
    idOf: ({ uuid }) => uuid,
    keep: ({ id, uuid, name, metadata, hosts }) => ({
      id,
      uuid,
      name,
      metadata: withoutSecrets(metadata ?? {}),
      hosts: hosts ?? [],
    }),
  });

/** Until 2.75, no swap is an empty text. */
export const size = maybe(Type.Union([whole, Type.Literal('')]));

export async function readFlavors({ api, minor }: Nova, concurrency: number): Promise<SnapshotFlavor[]> {
  const flavors = await api.list({
    task: 'flavors',
    path: '/flavors/detail',
    key: 'flavors',
    query: { is_public: 'None' },
    item: Type.Object({
      id: text,
      name: text,
      vcpus: whole,
      ram: whole,
      disk: size,
      swap: size,
      'OS-FLV-EXT-DATA:ephemeral': size,
      'os-flavor-access:is_public': maybe(Type.Boolean()),
      extra_specs: maybe(anyPairs),
    }),
    idOf: ({ id }) => id,
    keep: (each) => ({
      id: each.id,
      name: each.name,
      vcpus: each.vcpus,
      ram_mb: each.ram,
      root_gb: each.disk || 0,
      ephemeral_gb: each['OS-FLV-EXT-DATA:ephemeral'] || 0,
      swap_mb: each.swap || 0,
      is_public: each['os-flavor-access:is_public'] ?? true,
      extra_specs: withoutSecrets(each.extra_specs ?? {}),
      listed: true,
      // Policy can hide them too. Asking for them then fails, which is better than taking them for none.
      hasSpecs: minor >= FLAVORS_WITH_SPECS && each.extra_specs !== undefined,
    }),
  });
  const bare = flavors.filter(({ hasSpecs }) => !hasSpecs);
  await forEachAtOnce(bare, concurrency, async (flavor) => {
    const path = `/flavors/${encodeURIComponent(flavor.id)}/os-extra_specs`;
    const reply = await api.get(path, Type.Object({ extra_specs: anyPairs })).catch(unlessGone);
    if (reply) Object.assign(flavor, { extra_specs: withoutSecrets(reply.extra_specs), hasSpecs: true });
  });
  return flavors.flatMap(({ hasSpecs, ...flavor }) => (hasSpecs ? flavor : []));
}

export type Group = Snapshot['groups'][number] & { readonly members: readonly string[] };

const policy = Type.Enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']);

export async function readGroups({ api }: Nova): Promise<Group[]> {
  const groups = await api.list({
    task: 'server groups',
    path: '/os-server-groups',
    key: 'server_groups',
    query: { all_projects: 'True' },
    paging: 'offset',
    item: Type.Object({
      id: text,
      project_id: maybe(text),
      members: Type.Array(text),
      // The first two are from 2.64 on.
      policy: maybe(policy),
      rules: maybe(Type.Object({ max_server_per_host: maybe(Type.Union([whole, text])) })),
      policies: maybe(Type.Array(policy)),
    }),
    idOf: ({ id }) => id,
    keep({ id, project_id, members, rules, ...each }): Group[] {
      const chosen = each.policy ?? each.policies?.[0];
      const most = Math.max(1, Number.parseInt(String(rules?.max_server_per_host)) || 1);
      return chosen ? [{ id, policy: chosen, max_per_host: most, project: project_id ?? '', members }] : [];
    },
  });
  return groups.flat();
}
