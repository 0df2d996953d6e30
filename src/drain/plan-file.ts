import { clip } from '../base/text.ts';
import { readVersionedFile, writeVersionedFile, type Fail, type FileKind } from '../base/versioned-file.ts';
import { PLAN_FORMAT, PLAN_VERSION, planSchema, type Plan } from './plan-format.ts';

export * from './plan-format.ts';

/** Unpacked. It is about 400,000 moves. */
const MAX_PLAN_BYTES = 250 * 2 ** 20;

const shown = (name: string): string => clip(name).replace(/\p{Cc}/gu, ' ');

function checkConsistency({ sources, targets, moves, stranded }: Plan, fail: Fail): void {
  function distinct(noun: string, names: readonly string[]): void {
    const seen = new Set<string>();
    for (const name of names) {
      if (seen.has(name)) fail(`${noun} ${shown(name)} is listed twice`);
      seen.add(name);
    }
  }
  const namesOf = (hosts: Plan['sources']): string[] => hosts.map(({ name }) => name);
  if (sources.length === 0) fail('it has no host to empty');
  distinct('host', namesOf([...sources, ...targets]));
  const staying = stranded.flatMap(({ servers }) => servers.map(({ id }) => id));
  distinct('server', [...moves.map(({ server }) => server), ...staying]);

  const [from, to, earlier] = [new Set(namesOf(sources)), new Set(namesOf(targets)), new Set<string>()];
  for (const { server, source, target, after } of moves) {
    const move = `the move of ${shown(server)}`;
    if (!from.has(source)) fail(`${move} leaves ${shown(source)}, which is not among the sources`);
    if (!to.has(target)) fail(`${move} goes to ${shown(target)}, which is not among the targets`);
    const unknown = after.find((id) => !earlier.has(id));
    if (unknown !== undefined) fail(`${move} waits for that of ${shown(unknown)}, which does not come before it`);
    earlier.add(server);
  }
}

const PLAN: FileKind<typeof planSchema> = {
  noun: 'plan',
  maker: 'berth drain plan',
  renewal: 'make another',
  format: PLAN_FORMAT,
  version: PLAN_VERSION,
  schema: planSchema,
  maxBytes: MAX_PLAN_BYTES,
  checkConsistency,
};

export const readPlanFile = (path: string): Plan => readVersionedFile(PLAN, path);

export const writePlanFile: (path: string, plan: Plan) => void = writeVersionedFile;
