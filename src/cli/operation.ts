import type { Command } from 'commander';
import type { OperationView } from '../app/routes/operator.ts';
import { clip } from '../base/text.ts';
import { connectToCloud } from './cloud-client/index.ts';
import { wholeNumber } from './host-arguments.ts';
import { oneLine, reportingCommand, show, table, type Columns, type Common } from './output.ts';

const UNITS = [
  ['d', 86_400],
  ['h', 3_600],
  ['m', 60],
] as const;

function age(seconds: number): string {
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

const COLUMNS: Columns<OperationView> = {
  ID: (operation) => operation.id,
  NAME: (operation) => operation.name,
  RESOURCE: (operation) => operation.resource_id,
  STATUS: (operation) => operation.status,
  STEP: (operation) => operation.step,
  AGE: (operation) => age(operation.age_seconds),
  ATTEMPTS: (operation) => operation.attempts,
  LAST_ERROR: (operation) => clip(oneLine(operation.last_error ?? '-'), 200),
};

export function addOperationCommand(program: Command): void {
  const operation = program.command('operation').description('list and retry operations that have not finished');

  reportingCommand(operation, 'list', 'list each with its current step').action(async (options: Common) => {
    const cloud = await connectToCloud(options);
    const reply = await cloud.request<{ operations: OperationView[] }>('berth', 'GET', '/v1/operations');
    show(options, reply, () =>
      reply.operations.length > 0 ? table(COLUMNS, reply.operations) : 'No operation is under way.',
    );
  });

  reportingCommand(operation, 'retry', 'try the step of a stuck or failing operation again now')
    .argument('<id>', "the operation's id", wholeNumber)
    .action(async (id: number, options: Common) => {
      await (await connectToCloud(options)).request('berth', 'POST', `/v1/operations/${id}/retry`);
      show(options, { retried: id }, () => `Operation ${id} is being tried again.`);
    });
}
