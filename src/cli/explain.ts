import type { Command } from 'commander';
import { OperatorError } from '../base/errors.ts';
import { asRequestId, isUuid } from '../base/ids.ts';
import { clip } from '../base/text.ts';
import { reportLines, wantsFixes, type Decision } from '../scheduling/index.ts';
import { CloudError, addCloudOptions, connectToCloud, type CloudClient } from './cloud-client/index.ts';
import { fixesFor } from './explain-fixes.ts';
import { NAMED_TYPES, idOfName, printable } from './explain-names.ts';
import { explainNode } from './explain-node.ts';
import { explainQuery, explainRequest, listEmptyQueries, queryIn, type Answer } from './explain-query.ts';
import { routerLines } from './explain-router.ts';

async function render(
  cloud: CloudClient,
  resource: string,
  decisions: readonly Decision[],
  advice: readonly string[],
): Promise<string[]> {
  const [newest] = decisions;
  if (!newest) return [];
  const { resource_type: type, resource_id: id } = newest;
  const subject = isUuid(resource) ? `${type} ${id}` : `${type} ${resource} (${id})`;
  if (type === 'router') return [subject, ...(await routerLines(cloud, id, decisions))];
  const earlier = decisions.slice(1).flatMap((decision) => ['', 'Earlier:', ...reportLines(decision)]);
  return [subject, ...reportLines(newest), ...advice, ...earlier];
}

interface ExplainOptions {
  readonly osCloud?: string;
  readonly json?: boolean;
  readonly recent?: boolean;
  readonly limit?: string;
  readonly microversion?: string;
}

async function explainResource(cloud: CloudClient, resource: string): Promise<Answer> {
  async function asNode(otherwise: Error): Promise<Answer> {
    const answer = await explainNode(cloud, resource);
    if (!answer) throw otherwise;
    return answer;
  }
  const id = isUuid(resource) ? resource.toLowerCase() : await idOfName(cloud, resource);
  if (id === undefined) {
    const name = printable(clip(resource));
    return asNode(
      new OperatorError(`No ${NAMED_TYPES.join(', ')} or node is named ${name}. For a deleted one, give its id.`),
    );
  }
  try {
    const body = await cloud.request<{ decisions: Decision[] }>('berth', 'GET', `/v1/decisions/${id}`);
    const [newest] = body.decisions;
    const advice = newest && wantsFixes(newest) ? await fixesFor(cloud, id) : { body: {}, lines: [] };
    return { body: { ...body, ...advice.body }, lines: await render(cloud, resource, body.decisions, advice.lines) };
  } catch (error) {
    if (error instanceof CloudError && error.status === 404 && isUuid(resource)) return asNode(error);
    throw error;
  }
}

function questionOf(
  command: Command,
  subject: string | undefined,
  options: ExplainOptions,
): (cloud: CloudClient) => Promise<Answer> {
  const { recent = false, limit, microversion } = options;
  const query = subject === undefined ? undefined : queryIn(subject);
  if (recent === (subject !== undefined))
    command.error('error: give one resource, request id or query, or else --recent');
  if (subject === '') command.error('error: the resource must not be empty');
  if (limit !== undefined && !recent) command.error('error: --limit goes only with --recent');
  if (microversion !== undefined && query === undefined) command.error('error: --microversion goes only with a query');
  if (microversion !== undefined && !/^(\d+\.\d+|latest)$/.test(microversion)) {
    command.error('error: --microversion must look like 1.36');
  }
  if (subject === undefined) return (cloud) => listEmptyQueries(cloud, limit);
  if (query !== undefined) return (cloud) => explainQuery(cloud, query, microversion);
  const requestId = asRequestId(subject);
  return (cloud) => (requestId === undefined ? explainResource(cloud, subject) : explainRequest(cloud, requestId));
}

export function addExplainCommand(program: Command): void {
  const command = program
    .command('explain')
    .description('say why a resource was placed as it was, or why a Placement query finds nothing')
    .argument('[subject]', 'the id or name of a resource, a request id (req-...), or a query for allocation candidates')
    .option('--recent', 'list the recent queries that got no allocation candidates')
    .option('--limit <count>', 'how many queries --recent lists (default: 20)')
    .option('--microversion <version>', "Placement's microversion for a query (default: the latest)")
    .option('--json', 'print the answer as JSON');
  addCloudOptions(command).action(async (subject: string | undefined, options: ExplainOptions) => {
    const ask = questionOf(command, subject, options);
    const { body, lines } = await ask(await connectToCloud(options));
    console.log(options.json ? JSON.stringify(body, undefined, 2) : lines.map(printable).join('\n'));
  });
}
