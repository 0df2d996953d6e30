// Finding the resource that a name stands for.
import { OperatorError } from '../base/errors.ts';
import { clip } from '../base/text.ts';
import { CloudError, type CloudClient } from './cloud-client/index.ts';

interface Named {
  readonly id: string;
  readonly name: string;
}

interface NamedKind {
  readonly type: string;
  /** The type of its service in the catalog. */
  readonly service: string;
  /** The list that holds those of this name, in the caller's project or in all. */
  path(name: string, projectId: string | undefined): string;
}

/** Nova's filter takes a regular expression. */
const exactly = (name: string): string => `^${name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`;

const query = (filters: Record<string, string>): string => new URLSearchParams(filters).toString();

const KINDS: readonly NamedKind[] = [
  {
    type: 'server',
    service: 'compute',
    path: (name, projectId) => `/servers?${query({ name: exactly(name), ...(!projectId && { all_tenants: 'true' }) })}`,
  },
  {
    type: 'router',
    service: 'network',
    path: (name, projectId) => `/v2.0/routers?${query({ name, ...(projectId && { project_id: projectId }) })}`,
  },
  {
    type: 'share',
    service: 'sharev2',
    path: (name, projectId) => `/shares?${query({ name, ...(!projectId && { all_tenants: 'true' }) })}`,
  },
];

export const NAMED_TYPES = KINDS.map(({ type }) => type);

const MOST_LISTED = 10;

/** Names and properties are other people's text, and a terminal would obey the control characters in them. */
export const printable = (line: string): string => line.replace(/\p{Cc}/gu, '\uFFFD');

/** Gives nothing for what is not there, or not the caller's to see. */
export const unlessHidden = <T>(reply: Promise<T>): Promise<T | undefined> =>
  reply.catch((error: unknown) => {
    if (error instanceof CloudError && (error.status === 403 || error.status === 404)) return undefined;
    throw error;
  });

async function search(cloud: CloudClient, name: string, projectId: string | undefined) {
  const served = KINDS.filter(({ service }) => cloud.has(service));
  // With none, the request's error says what the catalog lacks.
  const lists = (served.length > 0 ? served : KINDS).map(async (kind) => {
    const { type, service } = kind;
    const reply = await unlessHidden(
      cloud.request<Record<string, Named[]>>(service, 'GET', kind.path(name, projectId)),
    );
    return (reply?.[`${type}s`] ?? []).filter((each) => each.name === name).map(({ id }) => ({ type, id }));
  });
  return (await Promise.all(lists)).flat();
}

/** Looks in the caller's project, and then, if policy allows, in all. Refuses a name that several resources share. */
export async function idOfName(cloud: CloudClient, name: string): Promise<string | undefined> {
  const own = cloud.projectId === undefined ? [] : await search(cloud, name, cloud.projectId);
  const found = own.length > 0 ? own : await search(cloud, name, undefined);
  if (found.length <= 1) return found[0]?.id;
  const types = [...new Set(found.map(({ type }) => `${type}s`))].join(' and ');
  const listed = found.slice(0, MOST_LISTED).map(({ type, id }) => `${id}  ${type}`);
  const heading = `${found.length} ${types} are named ${printable(clip(name))}. Give one of their ids:`;
  throw new OperatorError([heading, ...listed, ...(found.length > MOST_LISTED ? ['...'] : [])].join('\n  '));
}
