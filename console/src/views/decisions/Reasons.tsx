import type { ReactNode } from 'react';
import type { DecisionView } from '../../../../src/decisions/index.ts';
import { Funnel } from '../../explanations/Funnel.tsx';
import { count, counted, sentenceCase } from '../../ui/format.ts';
import { Notice } from '../../ui/Loaded.tsx';
import { Ago, Simulated, Status } from '../../ui/marks.tsx';
import { Card, Facts } from '../../ui/Page.tsx';
import { NodeNames, Place } from './Place.tsx';
import { Reschedules } from './Reschedules.tsx';
import { Scores } from './Scores.tsx';
import { OUTCOME_TONES, capitalised, endOf } from './words.ts';

interface Props {
  readonly decision: DecisionView;
}

function Verdict({ decision }: Props) {
  const { candidate_kind: kind, operation, chosen, because, reschedules = [] } = decision;
  if (!chosen) {
    if (because) return `Left without a ${kind}`;
    return operation === 'create' || kind === 'gateway' ? `No ${kind} could take it` : `The ${operation} was refused`;
  }
  const last = endOf(decision);
  if (!last) return `Failed on every ${kind} that was tried`;
  if (kind === 'driver') return `Given to the driver ${last.label ?? last.name ?? ''}`;
  return (
    <>
      Placed on <Place kind={kind} at={last} />
      {reschedules.length > 0 && ` after ${counted(reschedules.length, 'reschedule')}`}
    </>
  );
}

function Winner({ decision: { candidate_kind: kind, chosen, choice, reschedules } }: Props) {
  if (!chosen) return null;
  const { cell, zone, simulated } = chosen;
  return (
    <>
      <p className="row">
        <strong>
          {reschedules?.length ? 'First choice: ' : !chosen.name && !chosen.label && 'Chosen: '}
          <Place kind={kind} at={chosen} />
        </strong>
        <small className="muted">{[cell && `cell ${cell}`, zone && `zone ${zone}`].filter(Boolean).join(', ')}</small>
        {simulated && <Simulated />}
      </p>
      {choice && <p>{capitalised(choice)}.</p>}
    </>
  );
}

function Narrowing({ decision }: Props) {
  const { candidates, because, chosen, batch, notes = [] } = decision;
  const withoutFunnel = chosen ? (
    <div>
      <Winner decision={decision} />
    </div>
  ) : (
    <p>{capitalised(because ?? '')}.</p>
  );
  return (
    <div className="stack">
      {batch && (
        <Notice tone="warn">
          {batch.fitted > 0
            ? `Only ${count(batch.fitted)} of the ${count(batch.requested)} requested would fit, so all were refused. This is what stopped the next.`
            : `None of the ${count(batch.requested)} requested would fit.`}
        </Notice>
      )}
      {candidates === 0 && because ? (
        withoutFunnel
      ) : (
        <Funnel explanation={decision}>
          <Winner decision={decision} />
        </Funnel>
      )}
      {notes.map((note) => (
        <Notice key={note} tone="neutral">
          {note}
        </Notice>
      ))}
    </div>
  );
}

function Particulars({ decision }: Props) {
  const { candidate_kind: kind, operation, decided_at, alternates, companions, revision, seed } = decision;
  const places = (names: readonly string[] = []) =>
    names.length > 0 &&
    names.map((name) => (
      <div key={name}>
        <Place kind={kind} at={{ name }} />
      </div>
    ));
  return (
    <Card title="Record">
      <Facts
        items={{
          Operation: sentenceCase(operation),
          Decided: <Ago at={decided_at} />,
          'Inventory revision': revision,
          'Seed for ties': seed,
          'Also on': places(companions),
          Alternates: places(alternates),
        }}
      />
    </Card>
  );
}

interface ReasonsProps extends Props {
  /** Cards for the column beside the funnel. */
  readonly children: ReactNode;
}

/** All of one decision. */
export const Reasons = ({ decision, children }: ReasonsProps) => (
  <NodeNames value={decision.node_names}>
    <div className="reasons">
      <div className="stack">
        <Card
          title={<Verdict decision={decision} />}
          actions={<Status value={decision.outcome} tone={OUTCOME_TONES[decision.outcome]} />}
        >
          <Narrowing decision={decision} />
        </Card>
        <Reschedules explanation={decision} />
        <Scores explanation={decision} />
      </div>
      <div className="stack">
        {children}
        <Particulars decision={decision} />
      </div>
    </div>
  </NodeNames>
);
