export { passedOver, unusable } from './explanation.ts';
export type { GroupFacts, Landing, Machine, NetworkFacts, PortFacts, PortLike, Vif } from './facts.ts';
export { parseFilter } from './filter/parser.ts';
export { FilterError } from './filter/tokens.ts';
export { describeImpasse, describeReason, planPorts, type Impasse, type Placement, type Plan } from './planner.ts';
export type { Reason } from './reasons.ts';
export { MAX_RULE_FILE_BYTES, parseRuleFile, type RuleFile } from './rule-file.ts';
export {
  BOND_MODES,
  DEFAULT_TRAIT,
  classKey,
  rulesFor,
  rulesForNode,
  NO_RULES,
  type NodeDefaults,
  type PortFilter,
  type Rule,
  type RuleSet,
} from './rule.ts';
export { warningsAbout, type Warning } from './warnings.ts';
export { allowsLanding } from './standing.ts';
export {
  assumptionsOf,
  notesOnTraits,
  survey,
  surveyOf,
  vifsOn,
  type InventoryNode,
  type Misfits,
  type Outcome,
  type Survey,
} from './survey.ts';
export {
  checkView,
  fitting,
  impasseView,
  mistakeView,
  nicViews,
  outcomeView,
  surveyView,
  type NicView,
} from './views.ts';
