import { useId, type ComponentProps, type ReactNode } from 'react';

interface FieldProps {
  readonly label: string;
  readonly hint?: ReactNode;
}

type ControlProps = Pick<ComponentProps<'input'>, 'id' | 'aria-describedby'>;

/** Labels whatever control is given the props that it passes on. */
export function Field({
  label,
  hint,
  children,
}: FieldProps & { readonly children: (props: ControlProps) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <small id={`${id}-hint`} className="muted">
          {hint}
        </small>
      )}
    </div>
  );
}

interface Valued {
  readonly value: string;
  readonly onChange: (value: string) => void;
}

type TextProps = FieldProps & Valued & Omit<ComponentProps<'input'>, keyof Valued>;

export const TextField = ({ label, hint, onChange, ...input }: TextProps) => (
  <Field label={label} hint={hint}>
    {(control) => (
      <input {...control} spellCheck={false} {...input} onChange={({ target }) => onChange(target.value)} />
    )}
  </Field>
);

export type Option = string | { readonly value: string; readonly label: string };

interface SelectProps extends FieldProps, Valued, Pick<ComponentProps<'select'>, 'required' | 'disabled'> {
  readonly options: readonly Option[];
  /** The words for the empty value, such as `Any`. Without them there is none. */
  readonly none?: string;
}

export function SelectField({ label, hint, options, none, onChange, ...select }: SelectProps) {
  const all = options.map((option) => (typeof option === 'string' ? { value: option, label: option } : option));
  if (none !== undefined) all.unshift({ value: '', label: none });
  // A value from the address may be one that is not on offer. Showing another in its place would mislead.
  if (!all.some(({ value }) => value === select.value)) all.push({ value: select.value, label: select.value });
  return (
    <Field label={label} hint={hint}>
      {(control) => (
        <select {...control} {...select} onChange={({ target }) => onChange(target.value)}>
          {all.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface CheckProps {
  readonly label: ReactNode;
  readonly checked: boolean;
  readonly onChange: (checked: boolean) => void;
}

export const CheckField = ({ label, checked, onChange }: CheckProps) => (
  <label className="check">
    <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
    {label}
  </label>
);

/** The filters above a list. */
export const Filters = ({ children }: { readonly children: ReactNode }) => (
  <div className="filters" role="search">
    {children}
  </div>
);
