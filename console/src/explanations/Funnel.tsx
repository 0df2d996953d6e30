import { Fragment, type ReactNode } from 'react';
import type { Explanation, Source, Step } from '../../../src/scheduling/index.ts';
import { count, sentenceCase } from '../ui/format.ts';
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
/** Fewer than this do not fill the width, where they would be a slab. */
const FEWEST = 4;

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
  /** Below the number that is left. */
  readonly caption: string;
  /** How the funnel ends here, if it does. */
  readonly end?: 'good' | 'bad';
  readonly children: ReactNode;
}

function Stage({ all, from, to, caption, end, children }: StageProps) {
  const widthOf = (amount: number) => (amount === 0 ? 0 : Math.max(THINNEST, (100 * amount) / Math.max(all, FEWEST)));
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
        <strong>{count(to)}</strong> <small>{caption}</small>
      </div>
    </li>
  );
}

/** A trait may be wider than a phone, and is best broken at an underscore. */
const breakable = (part: string, at: number) => (
  <Fragment key={at}>
    {part}
    <wbr />
  </Fragment>
);

function Removal({ step, explanation }: Pick<FunnelProps, 'explanation'> & { readonly step: Step }) {
  const { candidate_kind: kind, node_names: names } = explanation;
  const { reason, removed, source, origin, detail, examples = [] } = step;
  // The badge says the first word of `image property hw_vif_model=e1000`.
  const setting = origin?.replace(new RegExp(`^${source} `), '');
  const more = removed > examples.length ? ` and ${count(removed - examples.length)} more` : '';
  return (
    <>
      <p className="funnel-reason">
        <span>
          {sentenceCase(kind)}s that <strong>{reason.split(/(?<=_)/).map(breakable)}</strong>
        </span>
        <strong className="funnel-loss">−{count(removed)}</strong>
      </p>
      <p className="funnel-origin">
        <Badge tone={source === 'operator' ? 'neutral' : 'info'}>{SOURCES[source]}</Badge> {setting}
      </p>
      {examples.length > 0 && (
        <small className="muted">{examples.map((name) => names?.[name] ?? name).join(', ') + more}</small>
      )}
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
  for (const { step } of removals) met.delete(step.origin ?? '');
  return { removals, met: [...met], left };
}

interface FunnelProps {
  readonly explanation: Pick<Explanation, 'candidate_kind' | 'candidates' | 'steps' | 'chosen' | 'node_names'>;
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
        <Stage all={all} from={all} to={all} caption={all === 1 ? kind : `${kind}s`}>
          <p>
            <strong>{all === 0 ? `There are no ${kind}s` : `Every ${kind} was considered`}</strong>
            {all > 0 && removals.length === 0 && <span className="muted">, and none removed</span>}
          </p>
        </Stage>
        {removals.map(({ step, from }, at) => (
          <Stage
            key={at}
            all={all}
            from={from}
            to={from - step.removed}
            caption="left"
            end={from > step.removed ? undefined : 'bad'}
          >
            <Removal step={step} explanation={explanation} />
          </Stage>
        ))}
        {chosen && (
          <Stage all={all} from={left} to={1} caption="chosen" end="good">
            {children ?? <strong>{chosen.name ?? chosen.label ?? sentenceCase(`one ${kind}`)} was chosen</strong>}
          </Stage>
        )}
      </ol>
      {met.length > 0 && <small className="muted">These removed none: {met.join('; ')}.</small>}
    </div>
  );
}
