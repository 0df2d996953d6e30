import type { Answer } from '../../../../../src/rehearsal/index.ts';
import { counted, sentenceCase } from '../../../ui/format.ts';
import { Notice } from '../../../ui/Loaded.tsx';
import { Card } from '../../../ui/Page.tsx';
import { HostLink, ServerLink } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';

/** What the changes would break. */
export function Fallout({ after: { displaced, nowhere } }: { readonly after: NonNullable<Answer['after']> }) {
  const homeless = nowhere.filter(({ already }) => !already);
  const { stranded, unlisted_on: unlisted } = displaced;
  return (
    <>
      {unlisted.length > 0 && (
        <Notice tone="warn">
          {counted(unlisted.length, 'removed host')}, such as {unlisted[0]}, may hold more servers, which could not be
          listed.
        </Notice>
      )}
      {stranded.length > 0 && (
        <Card title="Servers left without a host" flush>
          <SlicedTable
            label="Stranded"
            rows={stranded}
            size={5}
            columns={[
              { header: 'Server', cell: (server) => <ServerLink {...server} /> },
              { header: 'Now on', cell: ({ host }) => <HostLink name={host} />, minor: true },
              { header: 'Why', cell: ({ reason }) => reason },
            ]}
          />
        </Card>
      )}
      {homeless.length > 0 && (
        <Card title="Would then fit nowhere" flush>
          <SlicedTable
            label="Nowhere"
            rows={homeless}
            columns={[
              {
                header: 'Flavor or image',
                cell: ({ kind, name, id }) => (
                  <span className="clip" title={name ?? id}>
                    <span className="muted">{sentenceCase(kind)}</span> {name ?? id}
                  </span>
                ),
              },
              { header: 'Why', cell: ({ reason }) => reason },
            ]}
          />
        </Card>
      )}
    </>
  );
}
