import { own } from '../../base/collections.ts';
import { OperatorError, messageOf } from '../../base/errors.ts';
import { didYouMean } from '../../base/text.ts';
import { literalOf, parseRule, referencesOf, type Rule } from './language.ts';

type Scalar = string | number | boolean | null;

/** What a rule may ask about the resource. A dotted name such as `target.user.id` is one key. */
export type Target = Readonly<Record<string, Scalar | undefined>>;

/** What a rule may ask about the caller, under oslo.policy's names. */
export type Subject = Readonly<Record<string, Scalar | readonly string[] | undefined>> & {
  readonly roles: readonly string[];
};

/** Rule text by rule name. */
export type RuleTable = Readonly<Record<string, string>>;

/** Carries the rule's name, so that the reader of a policy file can point at its line. */
export class RuleError extends OperatorError {
  readonly rule: string;

  constructor(rule: string, cause: string) {
    super(`rule "${rule}": ${cause}`);
    this.rule = rule;
  }
}

/** Checks compare values as Python prints them. */
function printed(value: Scalar): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return String(value);
}

/** Fills in each `%(key)s`. A key that the target lacks makes the whole check false. */
function substitute(template: string, target: Target): string | undefined {
  const parts = template.split(/%\(([^)]*)\)s/);
  let text = '';
  for (const [at, part] of parts.entries()) {
    const value = at % 2 === 0 ? part : own(target, part);
    if (value === undefined) return undefined;
    text += printed(value);
  }
  return text;
}

function fieldMatches(value: Scalar | undefined, wanted: string | RegExp): boolean {
  if (value === undefined || value === null) return false;
  if (wanted instanceof RegExp) return wanted.test(printed(value));
  return typeof value === 'boolean' ? String(value) === wanted.toLowerCase() : printed(value) === wanted;
}

const roleKey = (name: string): string => name.normalize().toLowerCase();

function compares(left: string, right: string, subject: Subject, target: Target): boolean {
  const wanted = substitute(right, target);
  if (wanted === undefined) return false;
  if (left === 'role') return subject.roles.some((role) => role === wanted || roleKey(role) === roleKey(wanted));
  const literal = literalOf(left);
  if (literal !== undefined) return literal === wanted;
  const held = own(subject, left);
  if (held === undefined) return false;
  return typeof held === 'object' && held !== null ? held.includes(wanted) : printed(held) === wanted;
}

/** Every service's rules in one namespace, as one policy file overrides them all. */
export class Policy {
  readonly #rules = new Map<string, Rule>();

  /** Throws a `RuleError` for a rule that does not parse, names no rule or depends on itself. */
  constructor(defaults: readonly RuleTable[], overrides: RuleTable = {}) {
    const texts = new Map<string, string>();
    for (const [name, text] of defaults.flatMap((table) => Object.entries(table))) {
      if ((texts.get(name) ?? text) !== text) throw new Error(`Two services define the rule ${name} differently.`);
      texts.set(name, text);
    }
    for (const [name, text] of [...Object.entries(overrides), ...texts]) {
      try {
        if (!this.#rules.has(name)) this.#rules.set(name, parseRule(text));
      } catch (error) {
        throw new RuleError(name, messageOf(error));
      }
    }
    const sound = new Set<string>();
    for (const name of this.#rules.keys()) this.#checkReferences(name, [], sound);
  }

  defines(name: string): boolean {
    return this.#rules.has(name);
  }

  allows(name: string, subject: Subject, target: Target): boolean {
    const rule = this.#rules.get(name);
    if (!rule) throw new Error(`No policy rule is named ${name}.`);
    return this.#holds(rule, subject, target);
  }

  #holds(rule: Rule, subject: Subject, target: Target): boolean {
    switch (rule.kind) {
      case 'constant':
        return rule.value;
      case 'not':
        return !this.#holds(rule.rule, subject, target);
      case 'and':
        return rule.rules.every((part) => this.#holds(part, subject, target));
      case 'or':
        return rule.rules.some((part) => this.#holds(part, subject, target));
      case 'field':
        return fieldMatches(own(target, rule.name), rule.wanted);
      case 'check':
        if (rule.left === 'rule') return this.allows(rule.right, subject, target);
        return compares(rule.left, rule.right, subject, target);
    }
  }

  #checkReferences(name: string, path: readonly string[], sound: Set<string>): void {
    const rule = this.#rules.get(name);
    if (!rule || sound.has(name)) return;
    if (path.includes(name)) throw new RuleError(name, `it depends on itself: ${[...path, name].join(' -> ')}`);
    for (const reference of referencesOf(rule)) {
      if (!this.#rules.has(reference)) {
        throw new RuleError(name, `no rule is named ${reference}.${didYouMean(reference, this.#rules.keys())}`);
      }
      this.#checkReferences(reference, [...path, name], sound);
    }
    sound.add(name);
  }
}
