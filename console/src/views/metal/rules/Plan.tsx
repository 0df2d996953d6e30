import { Link } from 'wouter';
import type { RulePlanView } from '../../../../../src/services/baremetal/index.ts';
import { path } from '../../../api/http.ts';
import { DataTable, type Column } from '../../../ui/DataTable.tsx';
import { count, counted } from '../../../ui/format.ts';
import { Empty, Notice } from '../../../ui/Loaded.tsx';
import { Badge } from '../../../ui/marks.tsx';
import { WiringDiagram, joined, type Lane } from '../WiringDiagram.tsx';
import type { Place } from './Editor.tsx';

type PlannedNode = NonNullable<RulePlanView['node']>;
type Nic = PlannedNode['nics'][number];
type Reason = RulePlanView['misfits'][number]['reasons'][number];

const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** What the planner calls the network that it assumes when none is given. */
const UNNAMED = 'VIF #1';

const called = (network: string): string => (network === UNNAMED ? 'the unnamed network' : network);

const nameOf = ({ trait, number }: NonNullable<Reason['rule']>): string => `Rule ${number} of ${trait}`;

function lanesOf({ nics, placements, rules }: PlannedNode): Lane[] {
  const isOneTrait = rules.every(({ trait }) => trait === rules[0]?.trait);
  const briefly = (rule: Reason['rule']) =>
    !rule ? 'By the legacy order' : isOneTrait ? `By rule ${rule.number}` : nameOf(rule);
  const boxOf = ({ name, vendor, category, physical_network }: Nic) => ({
    name,
    detail: joined(vendor, category, physical_network),
  });
  const placementOf = (nic: Nic) => placements.find((each) => each.nics.some(({ id }) => id === nic.id));
  return nics.flatMap((nic): Lane | [] => {
    const placement = placementOf(nic);
    const isBond = placement?.kind === 'bond';
    // A bond is drawn at its first NIC, and a static group's members with the group.
    if (isBond ? placement.nics[0]?.id !== nic.id : nic.group !== null && !placement) return [];
    const ends = {
      networks: placement
        ? [
            {
              name: placement.network === UNNAMED ? 'Unnamed network' : placement.network,
              detail: briefly(placement.rule),
            },
          ]
        : [],
      idle: capitalised(nic.why),
    };
    if (nic.kind === 'group') {
      const members = nics.filter(({ group }) => group === nic.id);
      return { ...ends, nics: members.map(boxOf), bond: { name: nic.name, detail: 'static' } };
    }
    if (!isBond) return { ...ends, nics: [boxOf(nic)] };
    const members = nics.filter((other) => placementOf(other) === placement);
    return { ...ends, nics: members.map(boxOf), bond: { name: 'Bond', detail: placement.mode ?? 'default mode' } };
  });
}

const COLUMNS: readonly Column<Nic>[] = [
  { header: 'NIC', cell: ({ name }) => <span className="clip">{name}</span> },
  {
    header: 'Carries',
    cell: ({ carries }) => <span className="clip">{carries === null ? 'Nothing' : called(carries)}</span>,
  },
  { header: 'Why', cell: ({ why }) => capitalised(why) },
];

interface PlanProps {
  readonly plan: RulePlanView;
  readonly onDraw: (node: string) => void;
  readonly onGoTo: (place: Place) => void;
}

function Reasons({ reasons, plan, onGoTo }: Omit<PlanProps, 'onDraw'> & { readonly reasons: readonly Reason[] }) {
  return (
    <ul className="rules-reasons">
      {reasons.map(({ rule, text }, at) => {
        const place = plan.node?.rules.find(({ trait, number }) => trait === rule?.trait && number === rule.number);
        const name = rule && nameOf(rule);
        return (
          <li key={at}>
            {place ? (
              <button className="plain" onClick={() => onGoTo(place)}>
                {name}
              </button>
            ) : (
              name
            )}
            {rule ? `: ${text}` : capitalised(text)}
          </li>
        );
      })}
    </ul>
  );
}

const impasseOf = (network: string | null) =>
  network === null ? (
    'No plan was found'
  ) : (
    <>
      Nothing can carry <span className="clip">{called(network)}</span>
    </>
  );

function DrawnNode({ node, ...rest }: PlanProps & { readonly node: PlannedNode }) {
  const { impasse, placements } = node;
  const passed = placements.filter((placement) => placement.passed_over.length > 0);
  return (
    <section className="rules-part">
      <div className="row">
        <h3>
          <Link href={path`/nodes/${node.uuid ?? node.name}`} className="clip">
            {node.name}
          </Link>
        </h3>
        <Badge tone={impasse ? 'bad' : 'good'}>{impasse ? 'Does not fit' : 'Fits'}</Badge>
      </div>
      {impasse && (
        <div>
          <strong>{impasseOf(impasse.network)}</strong>
          <Reasons {...rest} reasons={impasse.reasons} />
        </div>
      )}
      {node.nics.length > 0 && (
        <>
          <WiringDiagram lanes={lanesOf(node)} />
          <details>
            <summary>{passed.length > 0 ? 'As a table, with the rules passed over' : 'As a table'}</summary>
            <DataTable label="Planned NICs" rows={node.nics} columns={COLUMNS} keyOf={({ id }) => id} />
            {passed.map(({ network, passed_over: reasons }, at) => (
              <div key={at}>
                <strong>Passed over for {called(network)}</strong>
                <Reasons {...rest} reasons={reasons} />
              </div>
            ))}
          </details>
        </>
      )}
    </section>
  );
}

export function verdictOf({ fitting, planned, total }: RulePlanView): string {
  const among = planned < total ? `the first ${count(planned)} of ${count(total)} nodes` : counted(total, 'node');
  return `${count(fitting)} of ${among} ${fitting === 1 ? 'fits' : 'fit'}`;
}

export function Plan(props: PlanProps) {
  const { plan, onDraw } = props;
  const { node, notes, misfits } = plan;
  if (!node) return <Empty title="There is no node to plan for">Enrol one, or choose another flavor.</Empty>;
  const others = misfits.filter(({ nodes }) => nodes.length > 1 || nodes[0] !== node.name);
  const unlisted = plan.planned - plan.fitting - misfits.reduce((sum, misfit) => sum + misfit.count, 0);
  return (
    <div className="stack">
      {notes.length > 0 && <Notice tone="warn">{notes.join(' ')}</Notice>}
      <DrawnNode {...props} node={node} />
      {others.map(({ network, reasons, nodes, count: alike }, at) => (
        <section key={at} className="rules-part rules-misfit">
          <div>
            <h3>
              {impasseOf(network)} on {counted(alike, 'node')}
            </h3>
            <Reasons {...props} reasons={reasons} />
          </div>
          <div className="row">
            {nodes.map((name) => (
              <button key={name} className="chip" aria-label={`Draw ${name}`} onClick={() => onDraw(name)}>
                <span className="clip">{name}</span>
              </button>
            ))}
            {alike > nodes.length && <small className="muted">and {count(alike - nodes.length)} more</small>}
          </div>
        </section>
      ))}
      {unlisted > 0 && <p className="muted">And {counted(unlisted, 'node')} with other reasons.</p>}
    </div>
  );
}
