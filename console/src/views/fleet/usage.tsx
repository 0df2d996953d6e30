import type { ReactNode } from 'react';
import { count } from '../../ui/format.ts';
import { Badge, Meter, Status } from '../../ui/marks.tsx';
import { LABELS, MEASURES, fullness, usedOf } from './capacity.ts';
import type { Amount, CapacityTotals, HostCapacity, Measure } from './capacity.ts';

export const UsageMeter = ({ label, amount }: { readonly label: string; readonly amount: Amount }) =>
  amount.capacity === 0 ? (
    <span className="muted">None</span>
  ) : (
    <Meter label={label} used={amount.used} total={amount.capacity}>
      {fullness(amount)}
    </Meter>
  );

export const Figure = ({ value, children }: { readonly value: string; readonly children: ReactNode }) => (
  <dd className="fleet-figure">
    <strong>{value}</strong> <span className="fleet-note">{children}</span>
  </dd>
);

/** A figure for each measure, as items of a `fleet-figures` list. */
export const UsageFigures = ({ of }: { readonly of: Readonly<Record<Measure, Amount>> }) =>
  MEASURES.map((measure) => (
    <div key={measure} className="card">
      <dt>{LABELS[measure]} claimed</dt>
      <Figure value={of[measure].capacity > 0 ? fullness(of[measure]) : 'None'}>
        {of[measure].capacity > 0 && usedOf(measure, of[measure])}
      </Figure>
      <dd>
        <Meter label={LABELS[measure]} used={of[measure].used} total={of[measure].capacity} />
      </dd>
    </div>
  ));

export const Troubles = ({ of: { down, disabled } }: { readonly of: Pick<CapacityTotals, 'down' | 'disabled'> }) => (
  <>
    {down > 0 && <Badge tone="bad">{count(down)} down</Badge>}
    {disabled > 0 && <Badge tone="warn">{count(disabled)} disabled</Badge>}
  </>
);

export function HostState({ host: { down, disabled, node } }: { readonly host: HostCapacity }) {
  if (!down && !disabled) return <Status tone="good" value={node ? (node.in_use ? 'in use' : 'free') : 'up'} />;
  return (
    <>
      {down && <Status value="down" />}
      {disabled && <Status value="disabled" />}
    </>
  );
}
