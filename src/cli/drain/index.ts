import type { Command } from 'commander';
import { addPlanCommand } from './plan.ts';
import { addRunCommand } from './run.ts';

export function addDrainCommand(program: Command): void {
  const drain = program.command('drain').description('empty a cell, an aggregate or some hosts');
  addPlanCommand(drain);
  addRunCommand(drain);
}
