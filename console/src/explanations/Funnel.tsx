import type { ReactNode } from 'react';
import type { Explanation, Source, Step } from '../../../src/scheduling/index.ts';
import { count, counted, sentenceCase } from '../ui/format.ts';
import { Badge } from '../ui/marks.tsx';
import './funnel.css';

const SOURCES: Readonly<Record<Source, string>> = {
  flavor: 'Flavor',
  'share-type': 'Share type',
  image: 'Image',
  port: 'Port',
  zone: 'Zone',
  group: 'Server group',
  hint: 'Hint',
  request: 'Request',
  operator: 'Operator',
  'plug-in': 'Plug-in',
};

/** In hundredths of the funnel's width, so that one of 10,000 can still be seen. */
const THINNEST = 1.5;

/** A band that narrows from one width to another, in a square of 100. */
function outline(from: number, to: number): string {
  const [top, bottom] = [from / 2, to / 2];
  const right = `C${50 + top} 50 ${50 + bottom} 50 ${50 + bottom} 100`;
  return `M${50 - top} 0H${50 + top}${right}H${50 - bottom}C${50 - bottom} 50 ${50 - top} 50 ${50 - top} 0Z`;
}

interface StageProps {
  readonly all: number;
  readonly from: number;
  readonly to: number;
  /** How the funnel ends here, if it does. */
  readonly end?: 'good' | 'bad';
  readonly children: ReactNode;
}

function Stage({ all, from, to, end, children }: StageProps) {
  const widthOf = (amount: number) => (amount === 0 ? 0 : Math.max(THINNEST, (100 * amount) / all));
  return (
    <li className={end ? `funnel-end tone-${end}` : undefined}>
      <div className="funnel-band" aria-hidden>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none">
          <path className="funnel-removed" d={outline(widthOf(from), widthOf(from))} />
          <path className="funnel-left" d={outline(widthOf(from), widthOf(to))} />
        </svg>
      </div>
      <div className="funnel-words">{children}</div>
      <div className="funnel-count">
        {count(to)}
        <span className="for-screen-readers"> left</span>
      </div>
    </li>
  );
}

function Removal({ step, kind }: { readonly step: Step; readonly kind: string }) {
  const { reason, removed, source, origin, detail, examples = [] } = step;
  const more = removed > examples.length ? ` and ${count(removed - examples.length)} more` : '';
  return (
    <>
      <p>
        <strong className="funnel-loss">−{count(removed)}</strong> <span className="muted">{kind}s that</span>{' '}
        <strong>{reason}</strong>
      </p>
      <p className="funnel-origin">
        <Badge tone={source === 'operator' ? 'neutral' : 'info'}>{SOURCES[source]}</Badge> {origin}
      </p>
      {examples.length > 0 && <small className="muted">{examples.join(', ') + more}</small>}
      {detail && <small className="muted">{detail}</small>}
    </>
  );
}

function stagesOf({ candidates, steps }: FunnelProps['explanation']) {
  const removals: { step: Step; from: number }[] = [];
  const met = new Set<string>();
  let left = candidates;
  for (const step of steps) {
    if (step.removed > 0) removals.push({ step, from: left });
    else if (left > 0 && step.origin !== undefined) met.add(step.origin);
    left -= step.removed;
  }
  return { removals, met: [...met], left };
}

interface FunnelProps {
  readonly explanation: Pick<Explanation, 'candidate_kind' | 'candidates' | 'steps' | 'chosen'>;
  /** What is said of the winner. The default is its name. */
  readonly children?: ReactNode;
}

/** From all candidates, past each constraint that removed some, to the winner or to none. */
export function Funnel({ explanation, children }: FunnelProps) {
  const { candidate_kind: kind, candidates: all, chosen } = explanation;
  const { removals, met, left } = stagesOf(explanation);
  return (
    <div className="funnel">
      <ol aria-label={`How the ${kind}s were narrowed down`}>
        <Stage all={all} from={all} to={all}>
          <p>
            <strong>{counted(all, kind)} considered</strong>
            {all > 0 && removals.length === 0 && <span className="muted">, and none removed</span>}
          </p>
        </Stage>
        {removals.map(({ step, from }, at) => (
          <Stage key={at} all={all} from={from} to={from - step.removed} end={from > step.removed ? undefined : 'bad'}>
            <Removal step={step} kind={kind} />
          </Stage>
        ))}
        {chosen && (
          <Stage all={all} from={left} to={1} end="good">
            {children ?? <strong>{chosen.name ?? chosen.label ?? sentenceCase(`one ${kind}`)} was chosen</strong>}
          </Stage>
        )}
      </ol>
      {met.length > 0 && <small className="muted">These removed none: {met.join('; ')}.</small>}
    </div>
  );
}
