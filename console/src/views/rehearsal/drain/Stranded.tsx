import type { Stranded as Case } from '../../../../../src/drain/plan-format.ts';
import { Card } from '../../../ui/Page.tsx';
import { HostLink, ServerLink } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';

interface Row extends Omit<Case, 'servers'> {
  readonly server: Case['servers'][number];
  /** The fixes were checked for this one, which may be another that stays for the same reason. */
  readonly first: Case['servers'][number];
}

const Why = ({ reason, fixes, advice, server, first }: Row) => (
  <div className="stranded-why">
    <p>{reason}</p>
    {fixes.map(({ summary }, at) => (
      <p key={at}>
        <strong>{at > 0 ? 'Or' : server === first ? 'Fix' : `Fix for ${first.name}`}:</strong> {summary}
      </p>
    ))}
    {advice !== null && (
      <p>
        <strong>Fix:</strong> {advice}
      </p>
    )}
  </div>
);

export function Stranded({ cases }: { readonly cases: readonly Case[] }) {
  const rows = cases.flatMap(({ servers, ...cause }) =>
    servers.map((server, at) => ({ at, row: { ...cause, server, first: servers[0] ?? server } })),
  );
  // One server of each cause comes first, so that a common cause hides no other.
  rows.sort((a, b) => Math.sign(a.at) - Math.sign(b.at));
  return (
    <Card title="Servers that cannot move" flush>
      <SlicedTable<Row>
        label="Stranded"
        rows={rows.map(({ row }) => row)}
        size={5}
        columns={[
          {
            header: 'Server',
            cell: ({ server }) => (
              <>
                <ServerLink {...server} />
                <small>
                  <HostLink name={server.host} />
                </small>
              </>
            ),
          },
          { header: 'Why, and what would help', cell: (row) => <Why {...row} /> },
        ]}
      />
    </Card>
  );
}
