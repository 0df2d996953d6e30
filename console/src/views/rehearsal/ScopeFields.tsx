import { SelectField, TextField } from '../../ui/fields.tsx';
import { sentenceCase } from '../../ui/format.ts';
import { useChoices } from './choices.ts';
import type { Draft } from './question.ts';

const KINDS = [
  { value: 'cell', label: 'A cell' },
  { value: 'aggregate', label: 'An aggregate' },
  { value: 'hosts', label: 'Hosts by name' },
] as const;

export const scopeKindOf = ({ values }: Draft) => KINDS.find(({ value }) => values.has(value))?.value;

type GroupProps = { readonly kind: 'cell' | 'aggregate' } & ReturnType<Draft['bind']>;

const GroupField = ({ kind, ...field }: GroupProps) => (
  <SelectField label={sentenceCase(kind)} options={useChoices(kind)} none="Choose…" required {...field} />
);

interface ScopeProps {
  readonly label: string;
  readonly none?: string;
  readonly draft: Draft;
}

/** Some hosts: those of a cell, of an aggregate, or by name. */
export function ScopeFields({ label, none, draft }: ScopeProps) {
  const kind = scopeKindOf(draft);
  const choose = (chosen: string) =>
    draft.set({
      drop: [],
      stay: [],
      ...Object.fromEntries(KINDS.map(({ value }) => [value, value === chosen ? '' : []])),
    });
  // The name stays in the draft when it is empty, since that is what says which kind was chosen.
  const field = kind && { value: draft.bind(kind).value, onChange: (value: string) => draft.set({ [kind]: value }) };
  return (
    <>
      <SelectField label={label} options={KINDS} none={none} value={kind ?? ''} onChange={choose} />
      {field &&
        (kind === 'hosts' ? (
          <TextField label="Hosts" hint="With commas or spaces between" required {...field} />
        ) : (
          <GroupField kind={kind} {...field} />
        ))}
    </>
  );
}
