import { Link } from 'wouter';
import type { DecisionView } from '../../../../src/decisions/index.ts';
import { path } from '../../api/http.ts';
import { sentenceCase } from '../../ui/format.ts';
import { Ago, Status } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import { OUTCOME_TONES } from './words.ts';

interface HistoryProps {
  readonly decisions: readonly DecisionView[];
  readonly shown: DecisionView;
}

/** A router has decisions of two kinds. */
const titleOf = ({ resource_type, candidate_kind, operation }: DecisionView): string =>
  sentenceCase(resource_type === 'router' ? `${candidate_kind}, on ${operation}` : operation);

export function History({ decisions, shown }: HistoryProps) {
  if (decisions.length < 2) return null;
  return (
    <Card title="All of its decisions" flush>
      <ol className="decision-history">
        {decisions.map((decision) => (
          <li key={decision.id}>
            <Link
              href={`${path`/decisions/${decision.resource_id}`}?decision=${decision.id}`}
              aria-current={decision === shown}
            >
              <span>
                <strong>{titleOf(decision)}</strong>
                <small className="muted">
                  <Ago at={decision.decided_at} />
                </small>
              </span>
              <Status value={decision.outcome} tone={OUTCOME_TONES[decision.outcome]} />
            </Link>
          </li>
        ))}
      </ol>
    </Card>
  );
}
