import { setFlagsFromString } from 'node:v8';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ServeOptions } from '../app/serve.ts';
import { configOption, dataOption } from './data-arguments.ts';
import { endBy, exitSoon, stopSignal } from './signals.ts';

const DEFAULT_LISTEN = '127.0.0.1:8770';

function parseListen(text: string): ServeOptions['listen'] {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d{1,5})$/.exec(text.trim()) ?? [];
  const host = bracketed ?? plain;
  if (host === undefined || Number(port) > 65_535)
    throw new InvalidArgumentError(`Expected HOST:PORT, such as ${DEFAULT_LISTEN}.`);
  return { host, port: Number(port) };
}

export function addServeCommand(program: Command): void {
  program
    .command('serve')
    .description('run the cloud')
    .addOption(dataOption())
    .addOption(
      new Option('--listen <host:port>', 'the address to serve on')
        .argParser(parseListen)
        .default(parseListen(DEFAULT_LISTEN), DEFAULT_LISTEN),
    )
    .addOption(configOption())
    .option('--fleet <file>', 'a YAML file of simulated hosts')
    .option('--demo', 'start with sample hosts, flavors, images, networks and servers')
    .addOption(
      new Option('--snapshot <file>', 'run a simulated twin of the cloud in a snapshot').conflicts([
        'fleet',
        'demo',
        'placementOnly',
      ]),
    )
    .addOption(
      new Option('--placement-only', "serve Placement alone, at the root path, for another cloud's Nova").conflicts([
        'fleet',
        'demo',
      ]),
    )
    .action(async (options: ServeOptions) => {
      // Nearly all that start-up makes stays alive, so V8 would grow its young generation to 32 MB for nothing.
      // Loading a twin makes much that is short-lived, and takes far longer with so little room.
      if (options.snapshot === undefined) setFlagsFromString('--semi-space-growth-factor=1');
      // V8 would take a search's state for long-lived after one collection in mid-request, and triple every later pause.
      setFlagsFromString('--no-allocation-site-pretenuring');
      const [{ serve }, { standardError }, { processMetrics }] = await Promise.all([
        import('../app/serve.ts'),
        import('../app/log/outlet.ts'),
        import('../app/process-metrics.ts'),
      ]);
      const logTo = standardError();
      const surroundings = { env: process.env, print: console.log, logTo, metrics: processMetrics(logTo) };
      // Listens from before "ready" is printed. A signal that comes sooner ends the process, which any start survives.
      const signal = stopSignal();
      const cloud = await Promise.race([serve(options, surroundings), signal]);
      if (typeof cloud === 'string') endBy(cloud);
      setFlagsFromString('--semi-space-growth-factor=2');
      await signal;
      await cloud.shutDown().finally(exitSoon);
    });
}
