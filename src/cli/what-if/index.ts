import { Option, type Command } from 'commander';
import type { Override } from '../../app/rehearsal/settings.ts';
import { own } from '../../base/collections.ts';
import { OperatorError, Refusal } from '../../base/errors.ts';
import { parseNumber } from '../../base/text.ts';
import { MOST_ADDED_HOSTS, MOST_RATIO, MOST_SERVERS } from '../../rehearsal/what-if/question.ts';
import { printable } from '../explain-names.ts';
import { expected } from '../host-arguments.ts';
import { reportingCommand } from '../output.ts';
import { addSettingsOptions } from '../rehearsal/settings.ts';
import { addSourceOptions } from '../rehearsal/source.ts';
import type { WhatIfOptions } from './run.ts';

const POLICIES = ['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity'];
const RATIO_NAMES = { cpu: 'VCPU', ram: 'MEMORY_MB', disk: 'DISK_GB' };

const upTo =
  (most: number) =>
  (text: string): number => {
    const value = parseNumber(text) ?? 0;
    return Number.isInteger(value) && value >= 1 && value <= most ? value : expected(`a count from 1 to ${most}`);
  };

function override(text: string): Override[] {
  const [, section, name, value] = /^\s*(\w+)\.(\w+)\s*=(.*)$/s.exec(text) ?? [];
  if (section === undefined || name === undefined || value === undefined) {
    return expected('SECTION.OPTION=VALUE, such as filter_scheduler.ram_weight_multiplier=-1');
  }
  return [{ section, name, text: value.trim() }];
}

function ratio(text: string): [string, number][] {
  const [, name, number = ''] = /^\s*(\w+)\s*=(.*)$/.exec(text) ?? [];
  const value = parseNumber(number) ?? 0;
  if (name === undefined || value <= 0 || value > MOST_RATIO) {
    return expected(`CLASS=RATIO, such as VCPU=4, with a ratio above 0 and at most ${MOST_RATIO}`);
  }
  return [[own(RATIO_NAMES, name.toLowerCase()) ?? name.toUpperCase(), value]];
}

function copies(text: string): { host: string; count: number }[] {
  const [host = '', count = '1', ...rest] = text.split('=');
  if (host.trim() === '' || rest.length > 0) return expected('HOST or HOST=COUNT');
  return [{ host: host.trim(), count: upTo(MOST_ADDED_HOSTS)(count) }];
}

function hostNames(text: string): string[] {
  const names = text.split(/[\s,]+/).filter((name) => name !== '');
  return names.length > 0 ? names : expected("a host's name");
}

const repeatable = <T>(flags: string, help: string, parse: (text: string) => T[]): Option =>
  new Option(flags, help).argParser((text, earlier: T[] | undefined) => [...(earlier ?? []), ...parse(text)]);

function misuseIn(options: WhatIfOptions): string | undefined {
  if (options.count !== undefined && options.flavor === undefined) return '--count needs --flavor';
  if (options.maxPerHost !== undefined && options.groupPolicy !== 'anti-affinity') {
    return '--max-per-host goes only with --group-policy anti-affinity';
  }
  const removes = options.removeHost ?? options.removeCell ?? options.removeAggregate;
  return options.dropServers && !removes ? '--drop-servers goes only with hosts that are removed' : undefined;
}

export function addWhatIfCommand(program: Command): void {
  const command = reportingCommand(program, 'what-if', 'say where servers would land and how many more fit');
  addSettingsOptions(addSourceOptions(command))
    .optionsGroup('The request:')
    .option('--flavor <flavor>', 'a name or an id (default: place nothing, and count every flavor)')
    .option('--image <image>', 'a name or an id (default: one that asks for nothing)')
    .option('--count <count>', `how many servers, up to ${MOST_SERVERS} (default: 1)`, upTo(MOST_SERVERS))
    .option('--zone <zone>', 'the availability zone')
    .option('--project <id>', 'whose servers they are')
    .option('--group <id>', 'a server group that they join')
    .addOption(new Option('--group-policy <policy>', 'that of a new group').choices(POLICIES).conflicts('group'))
    .option('--max-per-host <count>', 'for a new anti-affinity group (default: 1)', upTo(MOST_SERVERS))
    .optionsGroup('Changes to suppose:')
    .addOption(repeatable('--remove-host <hosts>', 'one or more, with commas between', hostNames))
    .addOption(repeatable('--remove-cell <cell>', 'all hosts of a cell', (text) => [text]))
    .addOption(repeatable('--remove-aggregate <aggregate>', 'all hosts of an aggregate', (text) => [text]))
    .option('--drop-servers', "the removed hosts' servers go too, instead of moving")
    .addOption(repeatable('--add-like <host[=count]>', 'empty copies of a host', copies))
    .addOption(repeatable('--add-fleet <file>', 'the hosts of a fleet file', (text) => [text]))
    .addOption(repeatable('--ratio <class=ratio>', 'another allocation ratio, such as VCPU=4', ratio))
    .addOption(repeatable('--set <section.option=value>', 'another value for an option of the scheduler', override))
    .option('--prefilter', 'short for --set scheduler.image_metadata_prefilter=true')
    .addHelpText('after', '\nNothing is changed. It exits 0 if all fits, 1 if not, and 2 if it cannot answer.')
    .action(async (options: WhatIfOptions) => {
      const misuse = misuseIn(options);
      if (misuse !== undefined) command.error(`error: ${misuse}`);
      const { runWhatIf } = await import('./run.ts');
      try {
        process.exitCode = (await runWhatIf(options)) ? 0 : 1;
      } catch (error) {
        // A script must be able to tell "does not fit" from "no answer".
        if (error instanceof OperatorError || error instanceof Refusal)
          command.error(`berth: ${error.message.split('\n').map(printable).join('\n')}`);
        throw error;
      }
    });
}
