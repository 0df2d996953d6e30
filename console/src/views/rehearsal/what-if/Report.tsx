import type { WhatIfReport } from '../../../../../src/app/rehearsal/what-if.ts';
import type { Landing } from '../../../../../src/rehearsal/index.ts';
import { Fixes } from '../../../explanations/Fixes.tsx';
import { Funnel } from '../../../explanations/Funnel.tsx';
import { count, counted } from '../../../ui/format.ts';
import { Badge } from '../../../ui/marks.tsx';
import { Card } from '../../../ui/Page.tsx';
import { Footnote, HostLink, Sentences, Verdict } from '../parts.tsx';
import { SlicedTable } from '../SlicedTable.tsx';
import { Fallout } from './Fallout.tsx';
import { Room } from './Room.tsx';

/** How the answer names a host that the question adds. It has no page to link to. */
const COPY = /-copy-\d+$/;

const Added = ({ name }: { readonly name: string }) => (
  <span className="host-name">
    <span className="clip">{name}</span> <Badge tone="info">Added</Badge>
  </span>
);

function fitOf({ requested, placed, hosts }: Landing, what: string): string {
  const servers = `${counted(requested, 'server')} of ${what}`;
  if (placed === requested) return `${servers} would fit, on ${counted(hosts.length, 'host')}`;
  return placed > 0 ? `Only ${count(placed)} of ${servers} would fit` : `${servers} would not fit`;
}

function titleOf({ flavor, image, now, after }: WhatIfReport): string {
  const { placement, capacity } = after ?? now;
  const stranded = after?.displaced.stranded.length ?? 0;
  const homeless = after?.nowhere.filter(({ already }) => !already).length ?? 0;
  const loss = `${counted(stranded, 'existing server')} would find no host`;
  if (placement) {
    const fit = fitOf(placement, `${flavor?.name ?? ''}${image ? ` with image ${image.name ?? image.id}` : ''}`);
    if (stranded === 0) return fit;
    return `${fit}, ${placement.reason === undefined ? 'but' : 'and'} ${loss}`;
  }
  if (stranded > 0) return loss;
  if (homeless > 0) return `${counted(homeless, 'flavor or image', 'flavors or images')} would fit nowhere`;
  if (after) return 'All that has a place now would still have one';
  const fitting = capacity.filter(({ total }) => total > 0).length;
  return `There is room for ${count(fitting)} of ${counted(capacity.length, 'flavor')}`;
}

function suppositions({ now, after }: WhatIfReport): string[] {
  if (!after) return [];
  const { servers, moved, dropped } = after.displaced;
  const fate = dropped > 0 ? 'would be deleted' : 'can move to other hosts';
  const earlier = now.placement;
  return [
    ...after.changes,
    after.hosts !== now.hosts && `That makes ${counted(after.hosts, 'host')}, from ${count(now.hosts)}.`,
    servers > 0 && `Of ${counted(servers, 'server')} on the removed hosts, ${count(moved + dropped)} ${fate}.`,
    earlier !== undefined && `Without the changes, ${count(earlier.placed)} of ${count(earlier.requested)} would fit.`,
  ].filter((sentence) => sentence !== false);
}

interface RefusalProps {
  readonly landing: Landing;
  readonly isSupposed: boolean;
}

const Refusal = ({ landing: { placed, reason, explanation, fixes, fixes_cut_short }, isSupposed }: RefusalProps) => (
  <>
    {fixes && (
      <Card title="What would make it fit">
        <Fixes fixes={fixes} cutShort={fixes_cut_short} isSupposed={isSupposed} />
      </Card>
    )}
    <Card title={placed > 0 ? 'Why the next one finds no host' : 'Why it finds no host'}>
      {explanation ? <Funnel explanation={explanation} /> : reason}
    </Card>
  </>
);

export function Report({ report }: { readonly report: WhatIfReport }) {
  const { fits, now, after, notes, gaps, taken_at } = report;
  const { placement } = after ?? now;
  const caveats = [...(placement?.explanation?.notes ?? []), ...notes, ...gaps];
  return (
    <>
      <Verdict isGood={fits} title={titleOf(report)}>
        <Sentences items={[...suppositions(report), ...(placement?.warnings ?? [])]} />
        <Footnote takenAt={taken_at} />
      </Verdict>
      {placement?.reason !== undefined && <Refusal landing={placement} isSupposed={after !== undefined} />}
      {after && <Fallout after={after} />}
      <Room now={now.capacity} after={after?.capacity} />
      {placement && placement.placed > 0 && (
        <Card title="Where they would land" flush>
          <SlicedTable
            label="Hosts"
            rows={placement.hosts}
            columns={[
              {
                header: 'Host',
                cell: (host) => (after && COPY.test(host.name) ? <Added {...host} /> : <HostLink {...host} />),
              },
              { header: 'Zone', cell: ({ zone }) => zone, minor: true },
              { header: 'Cell', cell: ({ cell }) => cell, minor: true },
              { header: 'New servers', cell: (host) => count(host.count), numeric: true },
            ]}
          />
        </Card>
      )}
      {caveats.length > 0 && (
        <Card title="Notes">
          <Sentences items={caveats} />
        </Card>
      )}
    </>
  );
}
