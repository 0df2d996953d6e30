import type { TimelineView } from '../../../../src/saga/index.ts';
import { counted, duration } from '../../ui/format.ts';
import { Notice } from '../../ui/Loaded.tsx';
import type { Tone } from '../../ui/marks.tsx';
import { RetryButton } from './RetryButton.tsx';
import { stepOf } from './words.ts';
import './operations.css';

type Leg = TimelineView['steps'][number];

const LOOKS: Record<Leg['state'], { tone: Tone; sign: string; step: string; undo?: string }> = {
  done: { tone: 'good', sign: 'm5 8.2 2 2 4-4.4', step: 'Done', undo: 'Undone' },
  running: { tone: 'info', sign: 'M8 5v3l2 1.5', step: 'Running', undo: 'Undoing' },
  stuck: { tone: 'bad', sign: 'M8 4.5v4M8 11.2v.1', step: 'Stuck' },
  failed: { tone: 'bad', sign: 'm5.5 5.5 5 5m0-5-5 5', step: 'Failed' },
  cancelled: { tone: 'warn', sign: 'm5.5 5.5 5 5m0-5-5 5', step: 'Cancelled' },
  pending: { tone: 'neutral', sign: '', step: 'To come' },
  skipped: { tone: 'neutral', sign: 'M5.5 8h5', step: 'Not reached' },
};
const UNDONE = { tone: 'warn', sign: 'M11 8H5m2.5-2.5L5 8l2.5 2.5' } as const;

export interface TimelineProps {
  readonly operation: TimelineView;
  /** When it was read, which is where a running step ends for now. */
  readonly now: number;
}

/** In milliseconds. This browser's clock may be behind the cloud's. */
export function lengthOf({ operation: { created_at, finished_at, steps, undos }, now }: TimelineProps): number {
  const starts = [...steps, ...undos].map(({ started_at }) => Date.parse(started_at ?? created_at));
  return (finished_at ? Date.parse(finished_at) : Math.max(now, ...starts)) - Date.parse(created_at);
}

function LegRow({ leg, isUndo, ...whole }: TimelineProps & { readonly leg: Leg; readonly isUndo: boolean }) {
  const { name, created_at, point_of_no_return } = whole.operation;
  const look = { ...LOOKS[leg.state], ...(isUndo && leg.state === 'done' && UNDONE) };
  const total = lengthOf(whole);
  const since = (at: string | null) => (at === null ? total : Date.parse(at) - Date.parse(created_at));
  const [start, end] = [since(leg.started_at), since(leg.finished_at)];
  // An operation from before an upgrade may have no times.
  const isTimed = leg.started_at !== null && (leg.finished_at !== null || whole.operation.finished_at === null);
  const share = (ms: number) => `${(100 * ms) / Math.max(total, 1)}%`;
  return (
    <li className={`leg tone-${look.tone}`} data-state={leg.state}>
      <svg viewBox="0 0 16 16" aria-hidden>
        <circle cx="8" cy="8" r="7.25" />
        <path d={look.sign} />
      </svg>
      <span title={leg.name}>
        {isUndo && 'Undo: '}
        {stepOf(name, leg.name)}
        {leg.name === point_of_no_return && <small className="muted minor"> · only forward from here</small>}
      </span>
      <span className="leg-state">{(isUndo ? look.undo : undefined) ?? look.step}</span>
      <span className="leg-track minor" aria-hidden>
        {isTimed && <span style={{ left: share(start), width: share(end - start) }} />}
      </span>
      <span className="leg-time minor">
        {leg.started_at && (
          <time dateTime={leg.started_at}>{new Date(leg.started_at).toLocaleTimeString('en-GB')}</time>
        )}
      </span>
      <span className="leg-time">{isTimed && duration(end - start)}</span>
    </li>
  );
}

function Trouble({ operation }: Pick<TimelineProps, 'operation'>) {
  const { status, attempts, last_error } = operation;
  if (attempts === 0) return null;
  return (
    <Notice tone={status === 'stuck' ? 'bad' : 'warn'}>
      <span className="trouble">
        <strong>
          {status === 'running' ? 'A step' : 'An undo'} has failed {counted(attempts, 'time')}, and is tried again at
          least once a minute.
        </strong>
        {last_error ?? 'An admin can read why.'}
      </span>
      <RetryButton operation={operation} />
    </Notice>
  );
}

/** One operation's steps and, if it turned back, their undos. `reason` is for those who may not read its error. */
export function Timeline({ reason, ...whole }: TimelineProps & { readonly reason?: string | null }) {
  const { operation } = whole;
  const list = (label: string, legs: readonly Leg[], isUndo: boolean) => (
    <ol className="legs" aria-label={label}>
      {legs.map((leg) => (
        <LegRow key={leg.name} {...whole} leg={leg} isUndo={isUndo} />
      ))}
    </ol>
  );
  const cause = operation.error ?? reason;
  return (
    <div className="timeline">
      <Trouble operation={operation} />
      {operation.status === 'waiting' && <p className="muted">It waits for the operation that it cancelled to end.</p>}
      {list('Steps', operation.steps, false)}
      {cause && (
        <p className="turn">
          <strong>Turned back.</strong> {cause}
        </p>
      )}
      {operation.undos.length > 0 && list('Undos', operation.undos, true)}
    </div>
  );
}
