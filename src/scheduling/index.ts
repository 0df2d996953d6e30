export { consult, type AsyncWeigher } from './consult.ts';
export {
  EXAMPLES,
  OUTCOMES,
  condense,
  destinationOf,
  outcomeOf,
  wantsFixes,
  withoutDetail,
  type Decision,
  type Destination,
  type EmptyQuery,
  type Explanation,
  type Outcome,
  type QueryExplanation,
  type Ranked,
  type Rejection,
  type Reschedule,
  type Source,
  type Step,
  type WeigherReport,
} from './explanation.ts';
export { FILTER_FAILED, narrow, removeAll, type Candidate, type Check, type Filter, type Narrowed } from './filter.ts';
export { emptyQueryLines, funnelLines, queryReportLines, reportLines } from './report.ts';
export { hasFalseOperator, parseCapabilityMatcher, parseMatcher, type Matcher } from './spec-match.ts';
export { Scales, type Score, type Weigher } from './weigh.ts';
export { agree, describeChoice, describeStep, refusalMessage, summarize, summarizeSearch } from './wording.ts';
