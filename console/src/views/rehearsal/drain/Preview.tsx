import type { Plan } from '../../../../../src/drain/plan-format.ts';
import type { DrainPreview } from '../../../../../src/drain/plan/preview.ts';
import { count, counted } from '../../../ui/format.ts';
import { Footnote, Sentences, Verdict } from '../parts.tsx';
import { HostFill } from './HostFill.tsx';
import { Moves } from './Moves.tsx';
import { Stranded } from './Stranded.tsx';

const FILE = 'drain-plan.json';
const KEEP_FILE_MS = 60_000;

function download(plan: Plan): void {
  const href = URL.createObjectURL(new Blob([JSON.stringify(plan, null, 1), '\n'], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: FILE }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}

function titleOf({ scope, moves }: Plan, stranded: number): string {
  if (stranded > 0) return `${count(stranded)} of ${counted(moves.length + stranded, 'server')} cannot leave ${scope}`;
  return moves.length > 0
    ? `${counted(moves.length, 'move')} would empty ${scope}`
    : `There is no server to move from ${scope}`;
}

export function Preview({ preview: { plan, sources, targets } }: { readonly preview: DrainPreview }) {
  const { moves, stranded, notes } = plan;
  const staying = stranded.reduce((sum, { servers }) => sum + servers.length, 0);
  const emptied = sources.filter(({ servers }) => servers.after === 0).length;
  return (
    <>
      <Verdict isGood={staying === 0} title={titleOf(plan, staying)}>
        <p>
          {moves.length > 0 && `${counted(moves.length, 'server')} would move to ${counted(targets.length, 'host')}. `}
          {count(emptied)} of {counted(sources.length, 'host')} would be left empty.
        </p>
        <Sentences items={notes} />
        <div className="row">
          <button type="button" onClick={() => download(plan)}>
            Download the plan
          </button>
          <span className="muted">
            To carry it out: <code>berth drain run {FILE}</code>
          </span>
        </div>
        <Footnote takenAt={plan.snapshot.taken_at} />
      </Verdict>
      {stranded.length > 0 && <Stranded cases={stranded} />}
      <HostFill title="Hosts to empty" label="Sources" hosts={sources} />
      {moves.length > 0 && (
        <>
          <HostFill title="Hosts that take them in" label="Targets" hosts={targets} />
          <Moves moves={moves} />
        </>
      )}
    </>
  );
}
