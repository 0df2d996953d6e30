// A rehearsal of a big cloud takes seconds and hundreds of megabytes, so each has a process of its own.
import { fork } from 'node:child_process';
import { Refusal, unavailable } from '../../base/errors.ts';
import { builtFile } from '../built-file.ts';
import type { Order, Outcome } from './tasks.ts';

const MOST_HEAP_MIB = 2048;
const ADVICE = 'berth what-if and berth drain plan have no such limit.';

/** Gives the answer's JSON. It settles only once the process is gone, so that two never hold memory at once. */
export async function rehearseApart(order: Order, timeLeftMs: number, cancel: AbortSignal): Promise<Buffer> {
  cancel.throwIfAborted();
  const child = fork(builtFile('rehearser.js'), {
    execArgv: [`--max-old-space-size=${MOST_HEAP_MIB}`],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  // A child that inherited the log's pipe would make it a blocking one, for this process too.
  child.stderr?.on('data', (text: Buffer) => process.stderr.write(text));
  let outcome: Outcome | undefined;
  function finish(given?: Outcome): void {
    outcome ??= given;
    child.kill('SIGKILL');
  }
  const leave = (): void => finish();
  const late = { status: 422, message: `No answer was found in the time allowed. ${ADVICE}` };
  const timer = setTimeout(finish, timeLeftMs, late);
  cancel.addEventListener('abort', leave);
  child.once('message', (message) => finish(message as Outcome));
  try {
    const ending = await new Promise<string>((resolve, reject) => {
      child.on('error', (error) => reject(unavailable('The process that rehearses could not be started.', error)));
      child.once('close', (code, signal) => resolve(signal ?? `exit status ${code}`));
      // If it cannot be sent, the process has ended, and that is reported.
      if (child.pid !== undefined) child.send(order, () => undefined);
    });
    if (!outcome && ending === 'SIGABRT')
      throw new Refusal(422, `The answer needs more than ${MOST_HEAP_MIB} MiB of memory. ${ADVICE}`);
    if (!outcome) throw unavailable(`The process that rehearses ended with ${ending}, and gave no answer.`);
    if ('json' in outcome) return outcome.json;
    throw 'fault' in outcome ? outcome.fault : new Refusal(outcome.status, outcome.message);
  } finally {
    clearTimeout(timer);
    cancel.removeEventListener('abort', leave);
  }
}
