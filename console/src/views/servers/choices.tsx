import type { Call } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import type { Named } from '../../api/session.ts';
import { SelectField } from '../../ui/fields.tsx';
import { count } from '../../ui/format.ts';
import { Failure } from '../../ui/Loaded.tsx';
import { isBareMetal, sizeOf, type Size } from './server.tsx';

/** The largest page that each of the services gives. */
const MOST = 1000;

export interface Choosing {
  readonly value: string;
  readonly onChange: (value: string) => void;
}

interface ChoiceProps<Body> extends Choosing {
  readonly label: string;
  readonly call: Call;
  readonly optionsOf: (body: Body) => { value: string; label: string }[];
  /** The words for choosing nothing. Without them a choice is required. */
  readonly none?: string;
}

/** A choice among the first page of a list. */
export function Choice<Body extends object>({ call, optionsOf, none, ...field }: ChoiceProps<Body>) {
  const { data, error, refetch } = useApi<Body>({ ...call, query: { ...call.query, limit: MOST } });
  const options = data ? optionsOf(data) : [];
  const isCut = Object.values(data ?? {}).some((rows) => Array.isArray(rows) && rows.length >= MOST);
  const prompt = options.length > 0 ? 'Choose…' : 'There is none to choose';
  return (
    <>
      <SelectField
        {...field}
        options={options}
        none={none ?? (data ? prompt : 'Loading…')}
        required={none === undefined}
        hint={isCut && `Only the first ${count(MOST)} are offered. The openstack command takes any.`}
      />
      <Failure error={error} retry={refetch} />
    </>
  );
}

type Flavor = Named & Size;

export const FlavorChoice = ({ only, ...choosing }: Choosing & { readonly only?: (flavor: Flavor) => boolean }) => (
  <Choice<{ flavors: Flavor[] }>
    {...choosing}
    label="Flavor"
    call={{ service: 'compute', path: '/flavors/detail', query: { sort_key: 'memory_mb' } }}
    optionsOf={({ flavors }) =>
      flavors.filter(only ?? Boolean).map((flavor) => ({
        value: flavor.id,
        label: `${flavor.name} (${isBareMetal(flavor) ? 'bare metal, ' : ''}${sizeOf(flavor)})`,
      }))
    }
  />
);
