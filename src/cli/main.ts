import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { OperatorError, Refusal, systemCodeOf } from '../base/errors.ts';
import { addAgentCommand } from './agent.ts';
import { addAuditCommand } from './audit.ts';
import { addCellCommand } from './cell.ts';
import { addDrainCommand } from './drain/index.ts';
import { addExplainCommand } from './explain.ts';
import { addHostCommand } from './host.ts';
import { addOperationCommand } from './operation.ts';
import { addPlacementCommand } from './placement/index.ts';
import { addRulesCommand } from './rules/index.ts';
import { addServeCommand } from './serve.ts';
import { addSnapshotCommand } from './snapshot.ts';
import { addStorageCommands } from './storage.ts';
import { addWhatIfCommand } from './what-if/index.ts';

const MISUSE = 2;

// A reader that has gone, as with `| head`, is no fault.
process.stdout.on('error', (error) => {
  if (systemCodeOf(error) !== 'EPIPE') throw error;
});

const program = new Command('berth').description(manifest.description).version(manifest.version).exitOverride();
for (const add of [
  addServeCommand,
  addAgentCommand,
  addHostCommand,
  addCellCommand,
  addOperationCommand,
  addExplainCommand,
  addAuditCommand,
  addPlacementCommand,
  addRulesCommand,
  addWhatIfCommand,
  addSnapshotCommand,
  addDrainCommand,
  addStorageCommands,
])
  add(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : MISUSE;
  else if (error instanceof OperatorError || error instanceof Refusal) {
    console.error(`berth: ${error.message}`);
    process.exitCode = 1;
  } else throw error;
}
