import { plural } from '../../base/text.ts';
import { printable } from '../../client/cloud-error.ts';
import { CROSS_CELL_RULE } from '../../services/compute/index.ts';
import { readSnapshotFile, type Snapshot } from '../../snapshot/index.ts';
import { loadSettings } from '../rehearsal/settings.ts';
import { blueprintOf, type Blueprint } from './blueprint.ts';
import { Differences } from './differences.ts';
import { claimFor, fingerprintOf, takeSteps } from './ledger.ts';
import { describeSettings, presetsFor, refuseRealBackends } from './settings.ts';
import { stepsFor } from './steps.ts';
import type { Twin } from './twin.ts';

const listed = (heading: string, items: readonly string[]): string[] =>
  items.length > 0 ? [heading, ...items.map((item) => `  - ${printable(item)}`)] : [];

function contentsOf({ services: hosts, servers, flavors, images }: Blueprint): string {
  const cells = plural(new Set(hosts.map(({ cell }) => cell)).size, 'cell');
  const catalog = `${plural(flavors.length, 'flavor')} and ${plural(images.length, 'image')}`;
  return `${plural(hosts.length, 'host')} in ${cells}, ${plural(servers.length, 'server')}, ${catalog}`;
}

export async function twinOf(snapshot: Snapshot): Promise<Twin> {
  const { taken_at: takenAt, gaps } = snapshot;
  const hasOwnOptions = snapshot.scheduler_options !== undefined;
  const { settings, notes } = await loadSettings(snapshot, {});
  const fingerprint = fingerprintOf(snapshot);
  const differences = new Differences();
  // Let go once it has been loaded, as it is as large as the snapshot.
  let blueprint: Blueprint | undefined = blueprintOf(snapshot, differences);
  const contents = contentsOf(blueprint);
  let wasLoadedBefore = false;

  return {
    presets: presetsFor(settings.scheduler, blueprint.defaultZone),
    rules: { [CROSS_CELL_RULE]: 'rule:project_member_or_admin' },
    checkConfiguration: refuseRealBackends,
    claim: (db) => claimFor(db, fingerprint),
    async load(parts) {
      wasLoadedBefore = !blueprint || (await takeSteps(parts.db, stepsFor(blueprint, parts))) === 0;
      blueprint = undefined;
    },
    describe: (configuration) =>
      [
        `This is a simulated twin of the snapshot of ${printable(takenAt)}: ${contents}. It contacts nothing real.`,
        ...(wasLoadedBefore ? ['It carries on where it was. To start afresh, choose another --data.'] : []),
        ...describeSettings(configuration, hasOwnOptions),
        ...listed('It differs from the original:', [...differences.sentences(), ...(hasOwnOptions ? notes : [])]),
        ...listed('The snapshot has gaps:', gaps),
      ].join('\n'),
  };
}

export const twinOfFile = (path: string): Promise<Twin> => twinOf(readSnapshotFile(path));
