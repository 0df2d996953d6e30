// What the forms' menus offer. One that cannot be read is empty, and the address can still name any value.
import type { Call } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import type { Option } from '../../ui/fields.tsx';

const limit = 1000;

interface Entry {
  readonly id?: string;
  readonly name?: string | null;
  readonly zoneName?: string;
}

const byName = ({ name }: Entry): Option => name ?? '';

const SOURCES = {
  flavor: ['flavors', { service: 'compute', path: '/flavors', query: { is_public: 'None', limit } }, byName],
  // Images may share a name.
  image: [
    'images',
    { service: 'image', path: '/images', query: { visibility: 'all', status: 'active', limit } },
    ({ id = '', name }) => ({ value: id, label: name ?? id }),
  ],
  zone: [
    'availabilityZoneInfo',
    { service: 'compute', path: '/os-availability-zone' },
    ({ zoneName = '' }) => zoneName,
  ],
  cell: ['cells', { service: 'berth', path: '/cells' }, byName],
  aggregate: ['aggregates', { service: 'compute', path: '/os-aggregates' }, byName],
} satisfies Record<string, [key: string, call: Call, optionOf: (entry: Entry) => Option]>;

const labelOf = (option: Option): string => (typeof option === 'string' ? option : option.label);

export function useChoices(kind: keyof typeof SOURCES): Option[] {
  const [key, call, optionOf] = SOURCES[kind];
  const entries = useApi<Partial<Record<string, Entry[]>>>(call).data?.[key] ?? [];
  return entries
    .map((entry): Option => optionOf(entry))
    .sort((a, b) => labelOf(a).localeCompare(labelOf(b), 'en', { numeric: true }));
}
