import { clip } from '../../../base/text.ts';
import { hasFalseOperator, parseCapabilityMatcher, type Check, type Rejection } from '../../../scheduling/index.ts';
import { statReader, type Stat } from '../model/pool-stats.ts';
import type { Pool } from '../model/pool.ts';
import type { Pairs } from '../model/share.ts';

const SCOPE = 'capabilities:';

const OPERATORS = '=, ==, !=, >=, <=, s==, s!=, s<, s<=, s>, s>=, <in>, <is> and <or>';

/** The capability that an extra spec asks about. Other scopes, such as `netapp:`, are for backends. */
function capabilityOf(key: string): string | undefined {
  const name = key.startsWith(SCOPE) ? key.slice(SCOPE.length) : key;
  return name === 'availability_zones' || (name === key && key.includes(':')) ? undefined : name;
}

/** The value of an extra spec, which may be written with its scope or without. */
export const specOf = (extraSpecs: Pairs, name: 'thin_provisioning' | 'storage_protocol' | 'availability_zones') =>
  extraSpecs[name] ?? extraSpecs[SCOPE + name];

/** A sentence that says why no pool could ever match an extra spec. Gives nothing for a sound one. */
export function faultOfSpec(key: string, value: string): string | undefined {
  if (capabilityOf(key) === undefined) return undefined;
  const spec = `The extra spec ${clip(key)}=${clip(value)}`;
  if (hasFalseOperator(value)) return `${spec} has an unknown operator. There are ${OPERATORS}, each before a space.`;
  if (parseCapabilityMatcher(value)) return undefined;
  const [operator = ''] = value.trim().toLowerCase().split(/\s+/);
  const operand = operator === '<is>' ? 'True or False' : /^[<>=!]?=$/.test(operator) ? 'a number' : 'a value';
  return `${spec} needs ${operand} after ${operator}.`;
}

const isList = (stat: Stat): stat is Extract<Stat, readonly unknown[]> => Array.isArray(stat);

/** A list matches if any of its elements does. */
function demand(name: string, requirement: string, missing: Rejection, different = missing): Check<Pool> {
  const read = statReader(name);
  const matcher = parseCapabilityMatcher(requirement);
  // Thousands of pools have only a few values between them.
  const verdicts = new Map<Stat, boolean>();
  function matches(stat: Stat): boolean {
    if (stat === null || !matcher) return false;
    if (isList(stat)) return stat.some(matches);
    let verdict = verdicts.get(stat);
    if (verdict === undefined) verdicts.set(stat, (verdict = matcher(stat)));
    return verdict;
  }
  return (pool) => {
    const stat = read(pool) ?? null;
    if (stat === null) return missing;
    return matches(stat) ? undefined : different;
  };
}

/** Gives the first extra spec that a pool does not meet. */
export function capabilityCheck(extraSpecs: Pairs): Check<Pool> {
  const checks = Object.entries(extraSpecs).flatMap(([key, value]) => {
    const name = capabilityOf(key);
    if (name === undefined) return [];
    // The value may name a backend or a pool, and the API hides it from tenants too.
    const from = { source: 'share-type', origin: `extra spec ${key}`, detail: `${key}=${value}` } as const;
    const missing = { code: 'missing-capability', reason: `do not report ${name}`, ...from };
    return demand(name, value, missing, { code: 'capability-mismatch', reason: `do not match on ${name}`, ...from });
  });
  return (pool) => {
    for (const check of checks) {
      const rejection = check(pool);
      if (rejection) return rejection;
    }
    return undefined;
  };
}

export const protocolCheck = (protocol: string): Check<Pool> =>
  demand('storage_protocol', `<in> ${protocol}`, {
    code: 'wrong-protocol',
    reason: `do not serve ${protocol}`,
    source: 'request',
  });
