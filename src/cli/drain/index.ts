import type { Command } from 'commander';

export function addDrainCommand(program: Command): void {
  program.command('drain').description('empty a cell, an aggregate or some hosts');
}
