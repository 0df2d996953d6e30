import { useId, useRef, useState, type SubmitEvent } from 'react';
import { useApi } from '../../../api/queries.ts';
import { CheckField, SelectField, TextField } from '../../../ui/fields.tsx';
import { Failure } from '../../../ui/Loaded.tsx';
import type { Network } from '../records.ts';
import { MOST_CHOICES, NO_TRAIT, type Question } from './question.ts';

function NetworkChoice({ question: { networks: chosen, set } }: { readonly question: Question }) {
  const listId = useId();
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState('');
  const query = { limit: MOST_CHOICES, fields: ['id', 'name'] };
  const known = useApi<{ networks: Network[] }>({ service: 'network', path: '/networks', query }).data?.networks ?? [];
  const nameOf = (value: string) => known.find(({ id, name }) => id === value && name)?.name ?? value;
  const isTelling = (name: string) => name !== '' && known.filter((other) => other.name === name).length === 1;

  function remove(at: number): void {
    set({ network: chosen.toSpliced(at, 1) });
    input.current?.focus();
  }
  function add(event: SubmitEvent): void {
    event.preventDefault();
    set({ network: [...chosen, typed.trim()] });
    setTyped('');
  }
  return (
    <div className="rules-networks">
      <form onSubmit={add}>
        <TextField
          ref={input}
          label="Networks"
          placeholder="Name or ID"
          list={listId}
          value={typed}
          onChange={setTyped}
        />
        <button>Add</button>
        <datalist id={listId}>
          {known.map(({ id, name }) => (
            <option key={id} value={isTelling(name) ? name : id} label={name} />
          ))}
        </datalist>
      </form>
      <div className="row">
        {chosen.length === 0 && <small className="muted">With none, the plan is for one network without a name.</small>}
        {chosen.map((value, at) => (
          <button key={at} className="chip" aria-label={`Remove ${nameOf(value)}`} onClick={() => remove(at)}>
            <span className="clip">{nameOf(value)}</span>
            <span aria-hidden>×</span>
          </button>
        ))}
      </div>
    </div>
  );
}

/** `offered` are the file's traits. */
export function Choices({ question, offered }: { readonly question: Question; readonly offered: readonly string[] }) {
  const { flavors, flavorId, traits, node, set } = question;
  const all = [...new Set([...offered, ...traits])];
  function toggle(trait: string, isOn: boolean): void {
    const next = isOn ? [...traits, trait] : traits.filter((other) => other !== trait);
    set({ flavor: [], trait: next.length > 0 ? next : [NO_TRAIT] });
  }
  return (
    <div className="rules-choices">
      <SelectField
        label="Flavor"
        none="None: choose traits"
        options={flavors.map(({ id, name }) => ({ value: id, label: name }))}
        value={flavorId}
        onChange={(id) => set({ flavor: [id] })}
      />
      <fieldset>
        <legend>Traits</legend>
        {all.length === 0 && <small className="muted">The file has none.</small>}
        {all.map((trait) => (
          <CheckField
            key={trait}
            label={<code>{trait}</code>}
            checked={traits.includes(trait)}
            onChange={(isOn) => toggle(trait, isOn)}
          />
        ))}
      </fieldset>
      <NetworkChoice question={question} />
      <TextField
        label="Node to draw"
        placeholder="The first that fits"
        value={node}
        onChange={(name) => set({ node: [name] })}
      />
      <Failure error={question.flavorError} />
    </div>
  );
}
