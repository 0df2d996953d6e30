import { OperatorError } from '../../base/errors.ts';
import { readTextFile } from '../../base/text-file.ts';
import { clip } from '../../base/text.ts';
import {
  MAX_RULE_FILE_BYTES,
  assumptionsOf,
  classKey,
  notesOnTraits,
  parseRuleFile,
  survey,
  surveyView,
  vifsOn,
  type InventoryNode,
  type NetworkFacts,
  type RuleFile,
} from '../../port-rules/index.ts';
import { oneLine, type Common } from '../output.ts';
import { inventoryNode, type NodeRecords } from './inventory.ts';
import type { NetworkArgument } from './networks.ts';
import { readNodeFiles } from './node-files.ts';
import { nodeReport, summary } from './plan-report.ts';

export interface PlanOptions extends Common {
  readonly trait?: readonly string[];
  readonly network?: readonly NetworkArgument[];
  readonly node?: string;
  readonly resourceClass?: string;
  readonly nodeFile?: readonly string[];
  readonly tables?: boolean;
}

const MAX_VIFS = 256;
const NAMELESS: NetworkArgument = { name: null, tags: [], physicalNetworks: [], isBare: false };

type Note = (text: string) => void;

/** A slip in a trait would otherwise test the legacy order, which nearly every node passes. */
function checkTraits(file: RuleFile, traits: readonly string[], note: Note): void {
  const faults = notesOnTraits(file, traits);
  if (faults.length > 0 && faults.length === traits.length) throw new OperatorError(faults.join(' '));
  faults.forEach(note);
}

async function gather(options: PlanOptions, note: Note): Promise<{ records: NodeRecords[]; networks: NetworkFacts[] }> {
  const { network: given = [NAMELESS], nodeFile, node: wanted } = options;
  if (given.length > MAX_VIFS) throw new OperatorError(`Give at most ${MAX_VIFS} networks.`);
  if (nodeFile) {
    const isWanted = ({ id, node }: NodeRecords) => wanted === undefined || [id, node?.text('name')].includes(wanted);
    return { records: readNodeFiles(nodeFile).filter(isWanted), networks: [...given] };
  }
  const { openCloud, readNetwork, readNodes } = await import('./ironic.ts');
  const cloud = await openCloud(options.osCloud);
  const records = await readNodes(cloud, wanted, note);
  const networks: NetworkFacts[] = [];
  for (const network of given) {
    const { name, isBare } = network;
    try {
      networks.push(name !== null && isBare ? await readNetwork(cloud, name) : network);
    } catch (error) {
      if (!(error instanceof OperatorError)) throw error;
      throw new OperatorError(
        `${error.message} To plan without looking it up, write --network name=${clip(name ?? '')}`,
      );
    }
  }
  return { records, networks };
}

export async function planRules(path: string, options: PlanOptions): Promise<void> {
  const { trait: traits, resourceClass, json, tables } = options;
  const notes: string[] = [];
  const note: Note = (text) => notes.push(oneLine(text));
  const file = parseRuleFile(readTextFile(path, MAX_RULE_FILE_BYTES), path);
  checkTraits(file, traits ?? [], note);
  const { records, networks } = await gather(options, note);
  const isOfClass = ({ resource_class: own }: InventoryNode) =>
    resourceClass === undefined || (own !== null && classKey(own) === classKey(resourceClass));
  const nodes = records.map(inventoryNode).filter(isOfClass);
  if (nodes.length === 0) {
    const which = [options.node && ` named ${options.node}`, resourceClass && ` of resource class ${resourceClass}`];
    throw new OperatorError(`There is no node${which.join('')} to plan for.`);
  }

  const result = survey(file, nodes, vifsOn(networks), traits);
  assumptionsOf(result, file).forEach(note);
  if (json) console.log(JSON.stringify({ ...surveyView(result), notes }, null, 2));
  else {
    const drawn = tables || nodes.length === 1 ? result.outcomes.map((each) => nodeReport(each, result.vifs)) : [];
    const total = nodes.length > 1 && summary(result, traits !== undefined);
    console.log([...drawn, total, notes.map((text) => `Note: ${text}`).join('\n')].filter(Boolean).join('\n\n'));
  }
  if (result.misfits.length > 0) process.exitCode = 1;
}
