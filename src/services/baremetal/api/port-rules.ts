// The rules in force, and trying others out. Nothing here changes the cloud.
import { Type } from 'typebox';
import { FileError, badRequest } from '../../../base/errors.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import { checkView, mistakeView, parseRuleFile, type RuleFile } from '../../../port-rules/index.ts';
import type { RuleSource } from '../rule-source.ts';
import { tryRules, type TrialWorld } from '../wiring/trial.ts';

/** Less than a file may hold, as other requests wait while it is parsed. */
const MAX_TEXT = 2 ** 17;
const MAX_TRAITS = 50;
const MAX_NETWORKS = 32;
const MAX_WARNINGS = 100;

const name = Type.String({ minLength: 1, maxLength: 255 });
const names = (maxItems: number) => Type.Optional(Type.Array(name, { maxItems }));
const describedNetwork = closed({ name: Type.Optional(name), tags: names(50), physical_networks: names(50) });

function parsed(text: string): RuleFile | FileError {
  const path = 'The file';
  if (text.length > MAX_TEXT)
    return new FileError(path, undefined, `the limit here is ${MAX_TEXT} characters; use berth rules check and plan`);
  try {
    return parseRuleFile(text, path);
  } catch (error) {
    if (error instanceof FileError) return error;
    throw error;
  }
}

function loadedView(rules: RuleSource) {
  const { enabled, text, fault } = rules.loaded();
  return { enabled, rules: text, error: fault ? mistakeView(fault).error : null };
}

function check(text: string) {
  const file = parsed(text);
  if (file instanceof FileError) return mistakeView(file);
  const { warnings, ...rest } = checkView(file);
  return { ...rest, warnings: warnings.slice(0, MAX_WARNINGS), warning_count: warnings.length };
}

export type LoadedRulesView = ReturnType<typeof loadedView>;
export type RuleCheckView = ReturnType<typeof check>;
export type RulePlanView = Awaited<ReturnType<typeof tryRules>>;

export const portRuleRoutes = (world: TrialWorld & { readonly rules: RuleSource }): Route[] => [
  route({
    method: 'GET',
    path: '/v1/port-rules',
    summary: 'The port rules in force',
    policy: 'berth:port_rules:show',
    query: [],
    handle: () => loadedView(world.rules),
  }),
  route({
    method: 'POST',
    path: '/v1/port-rules/check',
    summary: 'Check the text of a rule file',
    policy: 'berth:port_rules:check',
    query: [],
    body: closed({ rules: Type.String() }),
    async handle({ body, pause }) {
      await pause();
      return check(body.rules);
    },
  }),
  route({
    method: 'POST',
    path: '/v1/port-rules/plan',
    summary: 'Which NIC would carry which network',
    policy: 'berth:port_rules:plan',
    query: [],
    body: closed({
      rules: Type.String(),
      traits: names(MAX_TRAITS),
      networks: Type.Optional(
        Type.Array(Type.Union([name, describedNetwork]), { minItems: 1, maxItems: MAX_NETWORKS }),
      ),
      resource_class: Type.Optional(name),
      node: Type.Optional(name),
    }),
    async handle({ body: { rules, ...question }, pause }) {
      await pause();
      const file = parsed(rules);
      if (!(file instanceof FileError)) return tryRules(world, file, question, pause);
      const place = file.line === undefined ? '' : ` at line ${file.line}, column ${file.column ?? 1}`;
      throw badRequest(`The rules have a mistake${place}: ${file.text}`);
    },
  }),
];
