// The program that `apart.ts` starts. It reads the cloud as the commands do, gives one answer, and is then ended.
import { own } from '../../base/collections.ts';
import { OperatorError, Refusal, messageOf } from '../../base/errors.ts';
import { transportFor } from '../../client/transport.ts';
import { versionHeader, versionedUrl } from '../../client/versioned-url.ts';
import { previewOf } from '../../drain/plan/preview.ts';
import { planDrain } from '../../drain/plan/index.ts';
import { takeSnapshot, type Snapshot } from '../../snapshot/index.ts';
import { loadSettings, pluginsOverride } from './settings.ts';
import type { Order, Outcome } from './tasks.ts';
import { prefilter, whatIfReport } from './what-if.ts';

/** Fewer than a command's, to leave the server time for others. */
const READS_AT_ONCE = 4;

function readCloud({ server: { url, socketPath }, paths, token }: Order): Promise<Snapshot> {
  const send = transportFor({ source: 'this server', values: new Map() }, socketPath);
  const urlOf = (service: string): string => url + (own(paths, service) ?? '/berth');
  async function request(service: string, method: string, path: string, { version }: { version?: string }) {
    const headers = { ...(version !== undefined && versionHeader(service, version)), 'x-auth-token': token };
    return (await send(method, versionedUrl(service, urlOf(service), path), headers)).body;
  }
  const has = (service: string): boolean => Object.hasOwn(paths, service);
  return takeSnapshot({ isBerth: true, has, urlOf, request }, { concurrency: READS_AT_ONCE });
}

async function answer(order: Order): Promise<object> {
  const { task, plugins } = order;
  const snapshot = await readCloud(order);
  const present = { overrides: [pluginsOverride(plugins)] };
  if (task.kind === 'what-if')
    return whatIfReport(
      snapshot,
      task.question,
      present,
      task.prefilter === undefined ? [] : [prefilter(task.prefilter)],
    );
  const { settings, notes } = await loadSettings(snapshot, present);
  return previewOf(snapshot, planDrain(snapshot, settings, { ...task.options, notes }));
}

async function outcomeOf(order: Order): Promise<Outcome> {
  try {
    return { json: Buffer.from(JSON.stringify(await answer(order))) };
  } catch (error) {
    if (error instanceof Refusal) return { status: error.status, message: error.message };
    if (error instanceof OperatorError) return { status: 400, message: error.message };
    return { fault: error instanceof Error ? error : new Error(messageOf(error)) };
  }
}

process.once('message', (order: Order) => void outcomeOf(order).then((outcome) => process.send?.(outcome)));
process.once('disconnect', () => process.exit());
