// What the plan is asked about. All of it is in the address.
import { useSearchParams } from 'wouter';
import { useApi } from '../../../api/queries.ts';

export const MOST_CHOICES = 200;
/** In the address, where no trait at all means the file's first. */
export const NO_TRAIT = 'none';

interface Flavor {
  readonly id: string;
  readonly name: string;
  readonly extra_specs?: Readonly<Record<string, string>>;
}

function namedIn({ extra_specs: specs = {} }: Flavor, key: RegExp, value: RegExp): string[] {
  return Object.entries(specs).flatMap(([name, given]) => (value.test(given) ? (key.exec(name)?.[1] ?? []) : []));
}

const traitsOf = (flavor: Flavor) => namedIn(flavor, /^trait:(.+)/, /^required$/);
const classOf = (flavor: Flavor) => namedIn(flavor, /^resources[^:]*:(CUSTOM_.+)/, /[1-9]/)[0];
const isForNodes = (flavor: Flavor) => namedIn(flavor, /^resources:(VCPU)$/, /^\s*0+\s*$/).length > 0;

export function useQuestion(firstTrait: string | undefined) {
  const [params, setParams] = useSearchParams();
  const flavorList = useApi<{ flavors: Flavor[] }>({
    service: 'compute',
    path: '/flavors/detail',
    query: { limit: MOST_CHOICES, is_public: 'none' },
  });
  const flavors = flavorList.data?.flavors.filter(isForNodes) ?? [];
  const flavorId = params.get('flavor') ?? '';
  const flavor = flavors.find(({ id }) => id === flavorId);
  const chosen = params.has('trait') ? params.getAll('trait') : [firstTrait ?? NO_TRAIT];

  function set(changes: Partial<Record<'flavor' | 'trait' | 'network' | 'node', readonly string[]>>): void {
    const next = new URLSearchParams(location.search);
    for (const [name, values] of Object.entries(changes)) {
      next.delete(name);
      for (const value of values.filter(Boolean)) next.append(name, value);
    }
    setParams(next, { replace: true });
  }
  return {
    flavors,
    flavorError: flavorList.error,
    flavorId,
    /** The address names a flavor that is not known, or not yet. */
    lacksFlavor: flavorId !== '' && !flavor,
    isLoading: flavorList.isPending,
    traits: flavor ? traitsOf(flavor) : chosen.filter((trait) => trait !== NO_TRAIT),
    resourceClass: flavor && classOf(flavor),
    networks: params.getAll('network'),
    node: params.get('node') ?? '',
    set,
  };
}

export type Question = ReturnType<typeof useQuestion>;
