// Checks and plans as JSON, for the commands and the API alike.
import type { FileError } from '../base/errors.ts';
import { passedOver, unusable } from './explanation.ts';
import type { GroupFacts, Landing, PortFacts, Vif } from './facts.ts';
import { describeImpasse, type Impasse, type Placement } from './planner.ts';
import type { Reason } from './reasons.ts';
import type { RuleFile } from './rule-file.ts';
import { ruleName, type Rule } from './rule.ts';
import type { Outcome, Survey } from './survey.ts';
import { warningsAbout } from './warnings.ts';

export const mistakeView = ({ line, column, text }: FileError) => ({
  valid: false as const,
  error: { line: line ?? null, column: column ?? null, text },
});

export const checkView = (file: RuleFile) => ({
  valid: true as const,
  traits: [...file.book].map(([name, rules]) => ({ name, rules: rules.length })),
  warnings: warningsAbout(file),
});

const idsOf = (landing: Landing): readonly string[] => (landing.kind === 'bond' ? landing.ports : [landing.id]);

const placementsOf = ({ plan }: Outcome): readonly Placement[] => ('placements' in plan ? plan.placements : []);

export const fitting = ({ outcomes }: Survey): number => outcomes.filter(({ plan }) => 'placements' in plan).length;

/** Each port and then each static group, with what it carries and why. */
export function nicViews(outcome: Outcome, vifs: readonly Vif[]) {
  const { node, rules, plan } = outcome;
  const placed = new Map(placementsOf(outcome).flatMap((each) => idsOf(each.landing).map((id) => [id, each])));
  const obstacles = unusable(node.machine, rules, vifs);
  const label = (id: string) => node.labels.get(id) ?? id;
  const groupOf = (item: PortFacts | GroupFacts) => (item.kind === 'port' ? item.groupId : null);

  function why(item: PortFacts | GroupFacts): string {
    const [placement, group] = [placed.get(item.id), groupOf(item)];
    if (group !== null) return `member of ${label(group)}`;
    if (!placement) return obstacles.get(item.id) ?? ('impasse' in plan ? 'usable' : 'not needed');
    const { rule, landing } = placement;
    const bond = landing.kind === 'bond' ? `, in a bond of ${landing.ports.length}` : '';
    return (rule ? ruleName(rule) : 'the legacy order') + bond + (rule?.mode ? ` (${rule.mode})` : '');
  }

  return [...node.machine.ports, ...node.machine.groups].map((item) => ({
    id: item.id,
    kind: item.kind,
    name: label(item.id),
    address: item.address,
    vendor: item.vendor,
    category: item.category,
    physical_network: item.physicalNetwork,
    group: groupOf(item),
    carries: placed.get(groupOf(item) ?? item.id)?.vif.id ?? null,
    why: why(item),
  }));
}

export type NicView = ReturnType<typeof nicViews>[number];

const ruleView = (rule: Rule | undefined) =>
  rule ? { trait: rule.trait, number: rule.number, action: rule.action, filter: rule.filter.text } : null;

const reasonView = ({ rule, code, text }: Reason) => ({ rule: ruleView(rule), code, text });

export const impasseView = (impasse: Impasse) =>
  impasse.kind === 'no-fit'
    ? { network: impasse.vif.id, reasons: impasse.reasons.map(reasonView) }
    : { network: null, reasons: [{ rule: null, code: impasse.kind, text: describeImpasse(impasse) }] };

export function outcomeView(outcome: Outcome) {
  const { node, rules, plan } = outcome;
  const items = new Map([...node.machine.ports, ...node.machine.groups].map((item) => [item.id, item]));
  const placements = placementsOf(outcome).map((placement) => {
    const { vif, landing, rule } = placement;
    return {
      network: vif.id,
      kind: landing.kind,
      nics: idsOf(landing).map((id) => ({ id, address: items.get(id)?.address ?? null })),
      ...(landing.kind === 'bond' && { mode: rule?.mode ?? null, properties: rule?.properties ?? {} }),
      rule: ruleView(rule),
      passed_over: passedOver(node.machine, rules, placement).map(reasonView),
    };
  });
  const impasse = 'impasse' in plan ? impasseView(plan.impasse) : null;
  return { uuid: node.uuid, name: node.name, fits: !impasse, placements, impasse };
}

export const surveyView = (result: Survey) => ({
  total: result.outcomes.length,
  fitting: fitting(result),
  misfits: result.misfits.map(({ impasse, nodes }) => ({
    ...impasseView(impasse),
    nodes: nodes.map(({ name }) => name),
  })),
  nodes: result.outcomes.map(outcomeView),
});
