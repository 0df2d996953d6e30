import type { Explanation } from '../../../../src/scheduling/index.ts';
import { Card } from '../../ui/Page.tsx';
import { Place } from './Place.tsx';

export function Reschedules({ explanation }: { readonly explanation: Explanation }) {
  const { reschedules = [], candidate_kind: kind } = explanation;
  if (reschedules.length === 0) return null;
  return (
    <Card title="Reschedules">
      <ol className="reschedules">
        {reschedules.map(({ from, cause, to, passed_over = [] }, at) => (
          <li key={at}>
            <strong>
              Failed on <Place kind={kind} at={{ name: from }} />
            </strong>
            {cause && <p>{cause}</p>}
            {passed_over.map(({ name, reason }) => (
              <p key={name} className="muted">
                Passed over <Place kind={kind} at={{ name }} />, which {reason}.
              </p>
            ))}
            {to ? (
              <p>
                Moved to <Place kind={kind} at={to} />.
              </p>
            ) : (
              <p>No alternate was left.</p>
            )}
          </li>
        ))}
      </ol>
    </Card>
  );
}
