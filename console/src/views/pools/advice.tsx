import { Link } from 'wouter';
import type { AdviceView, PoolOverview } from '../../../../src/services/share/index.ts';
import { path } from '../../api/http.ts';
import { counted, timeOf } from '../../ui/format.ts';
import { Ago, Badge, Status, type Tone } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';

/** Scores have no fixed scale. */
const figure = new Intl.NumberFormat('en', { maximumSignificantDigits: 4 });

function stateOf({ breaker, skipped_last: wasSkipped, last_advice: advised }: AdviceView): readonly [string, Tone] {
  if (breaker.state === 'open') return ['breaker open', 'bad'];
  if (breaker.state === 'half_open') return ['breaker half open', 'warn'];
  if (wasSkipped) return ['skipped', breaker.failures > 0 ? 'warn' : 'neutral'];
  return advised ? ['advising', 'good'] : ['not asked yet', 'neutral'];
}

function Breaker({ breaker: { state, failures, retry_at: retryAt } }: Pick<AdviceView, 'breaker'>) {
  if (state === 'closed' || retryAt === null) return null;
  const until = `Shares are placed without it until ${new Date(timeOf(retryAt)).toLocaleTimeString()}.`;
  return (
    <p>
      <strong>It is left alone after {counted(failures, 'failure')}.</strong>{' '}
      {state === 'open' ? until : 'The next share will try it again.'}
    </p>
  );
}

const ShareLink = ({ id, children }: { readonly id: string; readonly children: string }) => (
  <Link href={path`/decisions/${id}`}>{children}</Link>
);

/** The state of the weigher that asks Active IQ. */
export function Advice({ advice }: { readonly advice: AdviceView | null }) {
  if (!advice) return <p className="muted">Active IQ is not in use, so the pools have no scores.</p>;
  const { last_advice: advised, last_skip: skip } = advice;
  const [state, tone] = stateOf(advice);
  return (
    <Card
      title="Active IQ"
      actions={
        <>
          {advice.stand_in && <span className="badge simulated">Stand-in</span>}
          {advice.multiplier === 0 && <Badge tone="warn">Its scores decide nothing</Badge>}
          <Status value={state} tone={tone} />
        </>
      }
    >
      <div className="pool-advice">
        <Breaker breaker={advice.breaker} />
        {skip && advice.skipped_last && (
          <p>
            <ShareLink id={skip.share_id}>The latest share</ShareLink> went without its advice,{' '}
            <Ago at={skip.skipped_at} />. {skip.message}
          </p>
        )}
        {advised ? (
          <p>
            Scores were last fetched <Ago at={advised.scored_at} />, for{' '}
            <ShareLink id={advised.share_id}>a new share</ShareLink>. Higher is better, and only scores for the same
            share compare.
          </p>
        ) : (
          <p>It has given no scores since Berth started. It is asked when several NetApp pools fit a new share.</p>
        )}
        {advice.stand_in && (
          <p className="muted">This is the demo&apos;s stand-in for Active IQ. Its scores are fixed.</p>
        )}
      </div>
    </Card>
  );
}

export function Score({ pool, advice }: { readonly pool: PoolOverview; readonly advice: AdviceView }) {
  const given = pool.active_iq;
  if (!given) return <span className="muted">Not asked</span>;
  const isEarlier = given.share_id !== advice.last_advice?.share_id;
  return (
    <div className="pool-cell">
      <ShareLink id={given.share_id}>{given.score === null ? 'None given' : figure.format(given.score)}</ShareLink>
      <small className="muted">
        <Ago at={given.scored_at} />
        {isEarlier && <div>earlier share</div>}
      </small>
    </div>
  );
}
