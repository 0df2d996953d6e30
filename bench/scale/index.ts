import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OperatorError } from '../../src/base/errors.ts';
import { inScratch, report } from '../rig.ts';
import { SERVERS_PER_HOST, fill } from './fill.ts';
import { figuresOf, type Figure } from './figures.ts';

const USUAL_SIZES = '10000,100000';

function sizes(): number[] {
  const hosts = (process.env.BENCH_HOSTS ?? USUAL_SIZES).split(',').map(Number);
  if (hosts.every((count) => count > 0 && count % 1_000 === 0)) return hosts;
  throw new OperatorError(`BENCH_HOSTS must list multiples of 1000, such as ${USUAL_SIZES}.`);
}

/** Filling takes minutes, so a directory that was filled to the end is used again. */
async function filled(parent: string, hosts: number): Promise<string> {
  const directory = join(parent, `hosts-${hosts}`);
  const marker = join(directory, 'filled');
  if (existsSync(marker)) return directory;
  rmSync(directory, { recursive: true, force: true });
  mkdirSync(directory, { recursive: true });
  await fill(directory, hosts);
  writeFileSync(marker, '');
  return directory;
}

const shown = ({ value, processor, unit }: Figure): string =>
  `${Number(value.toPrecision(3))} ${unit}${processor === undefined ? '' : ` (processor: ${Number(processor.toPrecision(3))})`}`;

async function measureIn(parent: string): Promise<void> {
  let first: Map<string, Figure> | undefined;
  for (const hosts of sizes()) {
    const directory = await filled(parent, hosts);
    console.log(`${hosts} simulated hosts and ${hosts * SERVERS_PER_HOST} servers`);
    const figures = new Map<string, Figure>();
    await figuresOf(directory, hosts, (name, figure) => {
      figures.set(name, figure);
      const smaller = first?.get(name)?.value;
      const ratio = smaller ? `, ${(figure.value / smaller).toFixed(1)} times the first size's` : '';
      report(`  ${name}`, shown(figure) + ratio, figure.target);
    });
    first ??= figures;
  }
}

export const measureScale = (): Promise<void> =>
  process.env.BENCH_KEEP ? measureIn(process.env.BENCH_KEEP) : inScratch(measureIn);
