// Trying rules out on nodes, for the commands and the API alike.
import { groupBy } from '../base/collections.ts';
import { clip, didYouMean, plural } from '../base/text.ts';
import type { Machine, NetworkFacts, Vif } from './facts.ts';
import { makesBond } from './offers.ts';
import { describeReason, planPorts, type Impasse, type Plan } from './planner.ts';
import type { RuleFile } from './rule-file.ts';
import { rulesForNode, type NodeDefaults, type Rule, type RuleSet } from './rule.ts';

export interface InventoryNode extends NodeDefaults {
  readonly uuid: string | null;
  readonly name: string;
  readonly instanceTraits: readonly string[];
  readonly machine: Machine;
  /** What to call each port and group, by its id. */
  readonly labels: ReadonlyMap<string, string>;
  /** Some port did not say whether it may be bonded, and is taken to allow it, as in Ironic. */
  readonly assumesBonding: boolean;
}

export interface Outcome {
  readonly node: InventoryNode;
  readonly rules: readonly Rule[];
  readonly plan: Plan;
}

/** Nodes that do not fit, all for the same reasons. */
export interface Misfits {
  readonly impasse: Impasse;
  readonly nodes: readonly InventoryNode[];
}

export interface Survey {
  readonly vifs: readonly Vif[];
  readonly outcomes: readonly Outcome[];
  /** The most common first. */
  readonly misfits: readonly Misfits[];
}

const keyOf = (impasse: Impasse): string =>
  impasse.kind === 'no-fit' ? [impasse.vif.id, ...impasse.reasons.map(describeReason)].join('\n') : impasse.kind;

/** A VIF's id is what the report calls it. */
export const vifsOn = (networks: readonly NetworkFacts[]): Vif[] =>
  networks.map((network, at) => {
    const isAlone = networks.filter(({ name }) => name === network.name).length === 1;
    return { id: network.name !== null && isAlone ? network.name : `${network.name ?? 'VIF'} #${at + 1}`, network };
  });

export function surveyOf(vifs: readonly Vif[], outcomes: readonly Outcome[]): Survey {
  const failures = outcomes.flatMap(({ node, plan }) => ('impasse' in plan ? { node, impasse: plan.impasse } : []));
  const misfits = [...groupBy(failures, ({ impasse }) => keyOf(impasse)).values()].flatMap((alike) =>
    alike[0] ? { impasse: alike[0].impasse, nodes: alike.map(({ node }) => node) } : [],
  );
  return { vifs, outcomes, misfits: misfits.sort((a, b) => b.nodes.length - a.nodes.length) };
}

/** Plans each node as if it had no VIFs. Without `traits`, each has those of its instance. */
export function survey(
  ruleSet: RuleSet,
  nodes: readonly InventoryNode[],
  vifs: readonly Vif[],
  traits: readonly string[] | undefined,
): Survey {
  const outcomes = nodes.map((node) => {
    const rules = rulesForNode(ruleSet, node, traits ?? node.instanceTraits);
    return { node, rules, plan: planPorts(node.machine, vifs, rules) };
  });
  return surveyOf(vifs, outcomes);
}

/** A sentence for each of these traits that has no rules. */
export const notesOnTraits = ({ book, yaml }: RuleFile, traits: readonly string[]): string[] =>
  traits
    .filter((trait) => !book.get(trait)?.length)
    .map(
      (trait) =>
        `${yaml.path} has no rules for ${clip(trait)}.${book.has(trait) ? '' : didYouMean(trait, book.keys())}`,
    );

/** What the plans rest on that a reader may not expect. */
export function assumptionsOf({ outcomes }: Survey, { book }: RuleSet): string[] {
  const counted = (test: (outcome: Outcome) => boolean, text: string) => {
    const { length } = outcomes.filter(test);
    return length > 0 ? [`On ${plural(length, 'node')}, ${text}.`] : [];
  };
  return [
    ...counted(({ rules }) => rules.length === 0, 'no trait or default has rules, so the legacy order applies'),
    ...counted(
      ({ node, rules }) => node.assumesBonding && rules.some(makesBond),
      'ports with no available_for_dynamic_portgroup are taken to be available',
    ),
    ...counted(
      ({ node: { driver_info: info } }) =>
        typeof info.default_network_rule === 'string' && !book.has(info.default_network_rule.trim()),
      'driver_info.default_network_rule names a trait that is not in the file',
    ),
  ];
}
