import type { DrainRequest } from '../../../../../src/app/rehearsal/requests.ts';
import type { Call } from '../../../api/http.ts';
import { CheckField, SelectField } from '../../../ui/fields.tsx';
import { useChoices } from '../choices.ts';
import { hostsIn, textIn, type Draft } from '../question.ts';
import { ScopeFields, scopeKindOf } from '../ScopeFields.tsx';

type Pairs = NonNullable<DrainRequest['flavor_map']>;

const pairsIn = (values: URLSearchParams): Pairs =>
  values.getAll('from').map((from, at) => ({ from, to: values.getAll('to')[at] ?? '' }));

export function drainCall(values: URLSearchParams): Call {
  const body: DrainRequest = {
    cell: textIn(values, 'cell'),
    aggregate: textIn(values, 'aggregate'),
    hosts: hostsIn(values),
    flavor_map: pairsIn(values),
    stay_in_cell: values.has('stay'),
  };
  return { service: 'berth', path: '/drain-plan', body };
}

function FlavorMap({ draft }: { readonly draft: Draft }) {
  const menu = { options: useChoices('flavor'), none: 'Choose…', required: true };
  const pairs = pairsIn(draft.values);
  const save = (next: Pairs) => draft.set({ from: next.map(({ from }) => from), to: next.map(({ to }) => to) });
  return (
    <fieldset>
      <legend>Flavor map</legend>
      <small className="muted">Servers of an old flavor are resized to the new one as they move.</small>
      {pairs.map((pair, at) => (
        <div key={at} className="flavor-pair" role="group" aria-label={`Mapping ${at + 1}`}>
          <SelectField
            label="Old flavor"
            {...menu}
            value={pair.from}
            onChange={(from) => save(pairs.with(at, { ...pair, from }))}
          />
          <SelectField
            label="New flavor"
            {...menu}
            value={pair.to}
            onChange={(to) => save(pairs.with(at, { ...pair, to }))}
          />
          <button type="button" aria-label={`Remove mapping ${at + 1}`} onClick={() => save(pairs.toSpliced(at, 1))}>
            ×
          </button>
        </div>
      ))}
      <button type="button" onClick={() => save([...pairs, { from: '', to: '' }])}>
        Map a flavor
      </button>
    </fieldset>
  );
}

export const DrainForm = ({ draft }: { readonly draft: Draft }) => (
  <>
    <fieldset>
      <legend>Hosts to empty</legend>
      <ScopeFields label="Empty" draft={draft} />
      {scopeKindOf(draft) !== 'cell' && (
        <CheckField
          label="Keep each server in its cell"
          checked={draft.values.has('stay')}
          onChange={(isOn) => draft.set({ stay: isOn ? 'yes' : [] })}
        />
      )}
    </fieldset>
    <FlavorMap draft={draft} />
  </>
);
