import type { PoolOverview } from '../../../../src/services/share/index.ts';
import { decimal, gibibytes } from '../../ui/format.ts';
import { Meter } from '../../ui/marks.tsx';

interface Props {
  readonly pool: PoolOverview;
}

/** Real space, whatever has been promised. */
export function Space({ pool: { name, total_gb: total, free_gb: free, reserved_percentage: reserve } }: Props) {
  if (total === null || free === null) {
    const known = total === null ? free !== null && `${gibibytes(free)} free` : `Size ${gibibytes(total)}`;
    return (
      <div className="pool-cell">
        Not reported
        <small className="muted">{known}</small>
      </div>
    );
  }
  return (
    <div className="pool-cell">
      <Meter label={`Space taken on ${name}`} used={Math.max(0, total - free)} total={total} />
      <small className="muted">
        {gibibytes(free)} free of {gibibytes(total)}
        {reserve > 0 && `, ${decimal(reserve)}% reserved`}
      </small>
    </div>
  );
}

/** Only a thin pool has a limit on promises apart from its space, so only it gets a second bar. */
export function Promised({ pool: { name, provisioned_gb: promised, thin } }: Props) {
  if (!thin?.limit_gb) {
    return (
      <div className="pool-cell">
        {gibibytes(promised)}
        <small className="muted">{thin ? 'Thin, with no known limit' : 'Thick'}</small>
      </div>
    );
  }
  return (
    <div className="pool-cell">
      <Meter label={`Promised on ${name}`} used={promised} total={thin.limit_gb} />
      <small className="muted">
        Thin: {gibibytes(promised)} of {gibibytes(thin.limit_gb)} ({decimal(thin.ratio)} × its size)
      </small>
    </div>
  );
}

function roomText(size: number | null): string {
  if (size === null) return 'No known limit';
  return size === 0 ? 'Full' : gibibytes(size);
}

export function Room({ pool: { state, thin, thick } }: Props) {
  if (state !== 'up') return <span className="muted">Takes none</span>;
  return (
    <div className="pool-cell">
      {roomText((thin ?? thick)?.room_gb ?? null)}
      {thin && <small className="muted">{thick ? `if thin; thick: ${roomText(thick.room_gb)}` : 'thin'}</small>}
    </div>
  );
}
