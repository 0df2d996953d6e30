// Aggregate metadata, extra specs and image properties are compared with each other, so they are renamed together.
import { groupBy } from '../base/collections.ts';
import { parseMatcher } from '../scheduling/index.ts';
import type { Snapshot } from './format.ts';
import { SCHEDULING_PROPERTY } from './privacy.ts';
import type { Names, Rename } from './pseudonyms.ts';

type Pairs = Readonly<Record<string, string>>;

const HOST_KEYS = ['host', 'nodename', 'hypervisor_hostname'];
const SCOPE = /^(capabilities|aggregate_instance_extra_specs):/;
/** Extra specs whose values are a vocabulary that the scheduler knows. */
const VOCABULARY = /^((resources|trait)[^:]*:|(hw|hw_\w+|os|quota|pci_passthrough|accel|vmware):|group_policy$)/;
const NUMERIC_OPERATORS = ['=', '==', '!=', '>=', '<='];
const EQUALITY_OPERATORS = ['s==', 's!=', '<or>'];
/** These look inside a value, which renaming does not keep. */
const PEERING_OPERATORS = ['s<', 's<=', 's>', 's>=', '<in>', '<all-in>'];

export const mapValues = <A, B>(pairs: Readonly<Record<string, A>>, change: (value: A, key: string) => B) =>
  Object.fromEntries(Object.entries(pairs).map(([key, value]) => [key, change(value, key)]));

const itemsOf = (list: string): string[] => list.split(',').map((item) => item.trim());

/** The same demand, on values that are renamed. `offered` are all that it will be compared with. */
function renamedDemand(demand: string, offered: readonly string[], rename: Rename): string {
  const [operator = '', ...operands] = demand.trim().split(/\s+/);
  const matches = parseMatcher(demand);
  // It stays as invalid as it was.
  if (!matches) return operator;
  if (NUMERIC_OPERATORS.includes(operator)) return `${operator} ${operands[0] ?? ''}`;
  if (EQUALITY_OPERATORS.includes(operator)) {
    return [operator, ...operands.map((word, at) => (word === '<or>' && at % 2 === 1 ? word : rename(word)))].join(' ');
  }
  if (!PEERING_OPERATORS.includes(operator)) return rename(demand);
  const met = [...new Set(offered)].filter((value) => value !== '' && matches(value));
  return met.map((value) => `<or> ${rename(value)}`).join(' ') || 'nothing';
}

export function settingRenamers({ aggregates, hosts }: Snapshot, names: Names) {
  const entries = groupBy(
    aggregates.flatMap(({ metadata }) => Object.entries(metadata)),
    ([key]) => key,
  );

  /** Nothing for a key whose values stay. */
  function renamerOf(key: string): Rename | undefined {
    if (key === 'availability_zone') return names.zone;
    if (key.startsWith('filter_tenant_id')) return names.project;
    if (HOST_KEYS.includes(key)) return names.host;
    return SCHEDULING_PROPERTY.test(key) || VOCABULARY.test(key) ? undefined : names.value;
  }

  const offeredAs = (key: string): string[] => [
    ...(entries.get(key) ?? []).flatMap(([, list]) => itemsOf(list)),
    ...(HOST_KEYS.includes(key) ? hosts.map(({ name }) => name) : []),
  ];

  return {
    metadata: (metadata: Pairs) =>
      mapValues(metadata, (list, key) => {
        const rename = renamerOf(key);
        if (!rename) return list;
        // A zone is one name, commas and all.
        if (key === 'availability_zone') return list && rename(list);
        return itemsOf(list)
          .map((item) => item && rename(item))
          .join(',');
      }),
    properties: (properties: Pairs) =>
      mapValues(properties, (value, key) => value && (renamerOf(key)?.(value) ?? value)),
    extraSpecs: (specs: Pairs) =>
      mapValues(specs, (demand, scoped) => {
        const key = scoped.replace(SCOPE, '');
        // A host's other capabilities are figures and kinds, which stay.
        if (scoped.startsWith('capabilities:') && !HOST_KEYS.includes(key)) return demand;
        const rename = renamerOf(key);
        return rename && demand ? renamedDemand(demand, offeredAs(key), rename) : demand;
      }),
    /** A share type's extra specs, which Manila compares with capabilities whatever their case. */
    shareSpecs: (specs: Pairs, offered: (key: string) => string[], rename: Rename) =>
      mapValues(specs, (demand, key) =>
        /^\s*<is>/i.test(demand)
          ? demand
          : renamedDemand(demand.toLowerCase(), offered(key.replace(SCOPE, '')), rename),
      ),
  };
}
