// The port rules in force: their options, and the file as it is edited.
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Clock } from '../../base/clock.ts';
import { FileError, OperatorError, systemCodeOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import { option, type Option, type OptionTable, type Settings } from '../../base/options.ts';
import { periodically } from '../../base/periodic.ts';
import { readTextFile } from '../../base/text-file.ts';
import {
  DEFAULT_TRAIT,
  FilterError,
  MAX_RULE_FILE_BYTES,
  NO_RULES,
  parseFilter,
  parseRuleFile,
  rulesForNode,
  warningsAbout,
  type NodeDefaults,
  type PortFilter,
  type Rule,
  type RuleSet,
} from '../../port-rules/index.ts';

const POLL_MS = 1000;
/** How long a file that looks half-saved must stay as it is before it counts. */
const SETTLE_MS = 1000;

const attachmentFilter: Option<string | undefined> = {
  type: 'port filter',
  default: undefined,
  help: 'Only the ports that this filter is true of may carry the provisioning, cleaning, rescue and service networks. Unset, all may.',
  parse(text) {
    try {
      return text === '' ? undefined : parseFilter(text).text;
    } catch (error) {
      throw error instanceof FilterError
        ? new OperatorError(`at character ${error.offset + 1}: ${error.message}`)
        : error;
    }
  },
};

const mustRaise = option.boolean(true, 'Refuse a VIF that no rule fits. Only true is supported.');

export const ruleOptions = {
  DEFAULT: { ironic_network_attachment_filter: attachmentFilter },
  conductor: {
    enable_trait_based_networking: option.boolean(false, "Choose a node's ports and bonds by the rule file."),
    trait_based_networking_config_file: option.path(
      'The rule file. An edit needs no restart. Unset, it is trait_based_networking.yaml beside the configuration file that enables the rules.',
    ),
    trait_based_networking_enable_default_trait: option.boolean(
      true,
      `Use the rules of ${DEFAULT_TRAIT} where no others apply.`,
    ),
    trait_based_networking_raise_when_no_match: {
      ...mustRaise,
      parse(text: string, directory: string) {
        if (mustRaise.parse(text, directory)) return true;
        throw new OperatorError(
          'only true is supported, as Berth never reports a VIF as attached when it is not; for a fallback, end the trait with a rule whose filter is port.is_port',
        );
      },
    },
  },
} satisfies OptionTable;

export interface LoadedRules {
  readonly enabled: boolean;
  /** Of the rules in force; null with no file. */
  readonly text: string | null;
  /** What is wrong with the file as it now stands, if the last good rules are in force in its place. */
  readonly fault: FileError | undefined;
}

export interface RuleSource {
  loaded(): LoadedRules;
  /** Empty when the legacy order applies. */
  rulesFor(node: NodeDefaults, instanceTraits: readonly string[]): readonly Rule[];
  /** True of the ports that may carry the provisioning, cleaning, rescue and service networks. */
  readonly internalFilter: PortFilter | undefined;
  stop(): Promise<void>;
}

interface Needs {
  readonly settings: Settings<typeof ruleOptions>;
  readonly clock: Clock;
  readonly log: Log;
  /** Where the rule file is unless an option says. */
  readonly configDirectory?: string | undefined;
}

/** The text, or why it cannot be read, or `null` for no file. */
type Contents = string | FileError | null;

function contentsOf(path: string): Contents {
  try {
    // Reading a pipe would hold up the whole process.
    if (!statSync(path).isFile()) return new FileError(path, undefined, 'this is not a plain file');
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT') return null;
  }
  try {
    return readTextFile(path, MAX_RULE_FILE_BYTES);
  } catch (error) {
    if (error instanceof FileError) return error;
    throw error;
  }
}

const areSame = (a: Contents, b: Contents): boolean =>
  a === b || (a instanceof FileError && b instanceof FileError && a.message === b.message);

/** Goes by the file's text, so that no way of replacing it, and no coarse time stamp, hides an edit. */
class FollowedFile {
  rules: RuleSet = NO_RULES;
  text: string | null = null;
  fault: FileError | undefined;
  readonly #path: string;
  readonly #needs: Needs;
  #handled: Contents;
  #unsettled: { readonly contents: Contents; readonly since: number } | undefined;

  /** Throws for a broken file. */
  constructor(path: string, needs: Needs) {
    this.#path = path;
    this.#needs = needs;
    this.#handled = contentsOf(path);
    this.#adopt(this.#handled);
  }

  refresh(): void {
    const contents = contentsOf(this.#path);
    if (!areSame(contents, this.#handled)) {
      if (this.#mustSettle(contents)) return;
      this.#handled = contents;
      this.#tryToAdopt(contents);
    }
    this.#unsettled = undefined;
  }

  /** In the middle of a save a file may be absent, or cut off at a place where it still parses. */
  #mustSettle(contents: Contents): boolean {
    const endsLine = (some: Contents) => typeof some === 'string' && some.endsWith('\n');
    if (contents !== null && (endsLine(contents) || !endsLine(this.#handled))) return false;
    const now = this.#needs.clock.now();
    if (!this.#unsettled || !areSame(this.#unsettled.contents, contents)) this.#unsettled = { contents, since: now };
    return now - this.#unsettled.since < SETTLE_MS;
  }

  #tryToAdopt(contents: Contents): void {
    try {
      if (typeof contents === 'string' && contents.trim() === '')
        throw new FileError(this.#path, undefined, 'the file is empty; for no rules, write {}');
      this.#adopt(contents);
      this.fault = undefined;
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      this.fault = error;
      this.#needs.log.error({}, `The last good port rules stay in force. ${error.message}`);
    }
  }

  #adopt(contents: Contents): void {
    const { log } = this.#needs;
    if (contents instanceof FileError) throw contents;
    if (contents === null) {
      this.rules = NO_RULES;
      this.text = null;
      log.warn({}, `There is no ${this.#path}, so ports are chosen in the legacy order.`);
      return;
    }
    const file = parseRuleFile(contents, this.#path);
    this.rules = file;
    this.text = contents;
    log.info({ traits: file.book.size }, `Loaded the port rules of ${this.#path}.`);
    for (const { line, column, text } of warningsAbout(file)) log.warn({}, `${this.#path}:${line}:${column}: ${text}`);
  }
}

/** Throws an `OperatorError` if the file is broken now. Later, a broken file leaves the last good rules in force. */
export function startRuleSource(needs: Needs): RuleSource {
  const { DEFAULT, conductor } = needs.settings;
  const filter = DEFAULT.ironic_network_attachment_filter;
  const internalFilter = filter === undefined ? undefined : parseFilter(filter);
  const path = conductor.trait_based_networking_config_file;
  if (!conductor.enable_trait_based_networking) {
    if (path !== undefined)
      needs.log.warn({}, `${path} is not used: [conductor] enable_trait_based_networking is false.`);
    const loaded = () => ({ enabled: false, text: null, fault: undefined });
    return { loaded, rulesFor: () => [], internalFilter, stop: () => Promise.resolve() };
  }

  const file = new FollowedFile(path ?? resolve(needs.configDirectory ?? '', 'trait_based_networking.yaml'), needs);
  // Each use reads the file anyway. This tells the operator of a broken edit before anyone needs the rules.
  const poll = periodically(needs, 'Reading the port rules', POLL_MS, () => {
    return Promise.resolve().then(() => {
      file.refresh();
    });
  });
  const useOverallDefault = conductor.trait_based_networking_enable_default_trait;
  let isFresh = false;
  return {
    loaded() {
      file.refresh();
      return { enabled: true, text: file.text, fault: file.fault };
    },
    rulesFor(node, instanceTraits) {
      // One pass over many nodes reads the file once, and so judges them all by the same rules.
      if (!isFresh) {
        file.refresh();
        isFresh = true;
        queueMicrotask(() => (isFresh = false));
      }
      return rulesForNode(file.rules, node, instanceTraits, { useOverallDefault });
    },
    internalFilter,
    stop: () => poll.stop(),
  };
}
