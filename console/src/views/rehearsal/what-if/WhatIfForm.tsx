import type { WhatIfRequest } from '../../../../../src/app/rehearsal/requests.ts';
import type { Call } from '../../../api/http.ts';
import { CheckField, SelectField, TextField } from '../../../ui/fields.tsx';
import { useChoices } from '../choices.ts';
import { hostsIn, textIn, type Draft } from '../question.ts';
import { ScopeFields, scopeKindOf } from '../ScopeFields.tsx';

const RATIOS = { VCPU: 'CPU', MEMORY_MB: 'Memory', DISK_GB: 'Disk' };
const GROUPS = [
  { value: 'anti-affinity', label: 'Each on its own host' },
  { value: 'affinity', label: 'All on one host' },
];
const SWITCH = [
  { value: 'on', label: 'On' },
  { value: 'off', label: 'Off' },
];

export function whatIfCall(values: URLSearchParams): Call {
  const text = (name: string) => textIn(values, name);
  const listed = (name: string) => (text(name) === undefined ? undefined : [text(name)]);
  const number = (name: string) => (text(name) === undefined ? undefined : Number(text(name)));
  const body = {
    flavor: text('flavor'),
    image: text('image'),
    count: number('count'),
    zone: text('zone'),
    group_policy: text('group'),
    remove_hosts: hostsIn(values),
    remove_cells: listed('cell'),
    remove_aggregates: listed('aggregate'),
    drop_servers: values.has('drop'),
    add_like: listed('like')?.map((host) => ({ host, count: number('added') ?? 1 })),
    ratios: Object.fromEntries(Object.keys(RATIOS).map((name) => [name, number(name)])),
    prefilter: values.has('prefilter') ? text('prefilter') === 'on' : undefined,
  } satisfies Partial<Record<keyof WhatIfRequest, unknown>>;
  return { service: 'berth', path: '/what-if', body };
}

export function WhatIfForm({ draft }: { readonly draft: Draft }) {
  const { values, set, bind } = draft;
  const flavor = bind('flavor');
  return (
    <>
      <fieldset>
        <legend>New servers</legend>
        <div className="pair">
          <SelectField
            label="Flavor"
            options={useChoices('flavor')}
            none="Each flavor"
            value={flavor.value}
            onChange={(value) => set({ flavor: value, ...(value === '' && { count: [] }) })}
          />
          <TextField
            label="Count"
            type="number"
            min={1}
            max={10_000}
            placeholder="1"
            disabled={!flavor.value}
            {...bind('count')}
          />
        </div>
        <div className="halves">
          <SelectField label="Image" options={useChoices('image')} none="Any" {...bind('image')} />
          <SelectField label="Zone" options={useChoices('zone')} none="Any" {...bind('zone')} />
        </div>
        <SelectField label="Server group" options={GROUPS} none="None" {...bind('group')} />
      </fieldset>
      <fieldset>
        <legend>Changes to suppose</legend>
        <ScopeFields label="Remove" none="Nothing" draft={draft} />
        {scopeKindOf(draft) && (
          <CheckField
            label="Their servers go too"
            checked={values.has('drop')}
            onChange={(isOn) => set({ drop: isOn ? 'yes' : [] })}
          />
        )}
        <div className="pair">
          <TextField
            label="Add empty hosts like"
            placeholder="A host's name"
            required={values.has('added')}
            {...bind('like')}
          />
          <TextField label="How many" type="number" min={1} max={50_000} placeholder="1" {...bind('added')} />
        </div>
        <div className="thirds">
          {Object.entries(RATIOS).map(([name, label]) => (
            <TextField
              key={name}
              label={`${label} ratio`}
              type="number"
              min={0.01}
              max={1000}
              step="any"
              placeholder="As is"
              {...bind(name)}
            />
          ))}
        </div>
        <SelectField label="Image prefilter" options={SWITCH} none="As it is now" {...bind('prefilter')} />
      </fieldset>
    </>
  );
}
