import { plural } from '../../base/text.ts';
import {
  describeImpasse,
  describeReason,
  fitting,
  nicViews,
  passedOver,
  type Impasse,
  type Misfits,
  type NicView,
  type Outcome,
  type Reason,
  type Survey,
  type Vif,
} from '../../port-rules/index.ts';
import { oneLine, table } from '../output.ts';

const NAMED_NODES = 5;

const reasonLines = (reason: Reason): string[] => [
  `  ${describeReason(reason)}`,
  ...(reason.rule ? [`    filter: ${oneLine(reason.rule.filter.text)}`] : []),
];

const impasseLines = (impasse: Impasse): string[] =>
  impasse.kind === 'no-fit'
    ? [`Nothing can carry ${oneLine(impasse.vif.id)}.`, ...impasse.reasons.flatMap(reasonLines)]
    : [describeImpasse(impasse)];

const nicTable = (outcome: Outcome, vifs: readonly Vif[]): string =>
  table<NicView>(
    {
      NIC: ({ name, kind }) => oneLine(name) + (kind === 'group' ? ' (group)' : ''),
      Vendor: ({ vendor }) => oneLine(vendor ?? '-'),
      Category: ({ category }) => oneLine(category ?? '-'),
      Physnet: ({ physical_network }) => oneLine(physical_network ?? '-'),
      Carries: ({ carries }) => oneLine(carries ?? '-'),
      Why: ({ why }) => oneLine(why),
    },
    nicViews(outcome, vifs),
  );

export function nodeReport(outcome: Outcome, vifs: readonly Vif[]): string {
  const { node, rules, plan } = outcome;
  const details =
    'impasse' in plan
      ? impasseLines(plan.impasse)
      : plan.placements.flatMap((placement) => {
          const reasons = passedOver(node.machine, rules, placement);
          return reasons.length > 0
            ? [`Passed over for ${oneLine(placement.vif.id)}:`, ...reasons.flatMap(reasonLines)]
            : [];
        });
  const verdict = `Node ${oneLine(node.name)} ${'impasse' in plan ? 'does not fit' : 'fits'}.`;
  return [verdict, node.labels.size > 0 && nicTable(outcome, vifs), details.join('\n')].filter(Boolean).join('\n\n');
}

function misfitLines({ impasse, nodes }: Misfits): string {
  const names = nodes.slice(0, NAMED_NODES).map(({ name }) => oneLine(name));
  const more = nodes.length > NAMED_NODES ? ` and ${nodes.length - NAMED_NODES} more` : '';
  return [`${plural(nodes.length, 'node')}: ${names.join(', ')}${more}`, ...impasseLines(impasse)].join('\n  ');
}

export function summary(result: Survey, hasTraits: boolean): string {
  const [fit, all] = [fitting(result), result.outcomes.length];
  const others = `; ${fit > 0 ? `the other ${all - fit} ${all - fit === 1 ? 'does' : 'do'} not` : 'here is why'}:`;
  const verb = hasTraits ? 'satisfy these traits' : 'can carry these networks';
  const heading = `${fit} of ${plural(all, 'node')} ${verb}${fit === all ? '.' : others}`;
  return [heading, ...result.misfits.map(misfitLines)].join('\n\n');
}
