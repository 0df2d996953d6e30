import { badRequest } from '../../base/errors.ts';
import { isBareMetal, type Flavor, type RequestSpec } from '../../services/compute/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import { searchFixes } from '../fixes/index.ts';
import { Rehearsal, type RehearsalSettings } from '../rehearsal.ts';
import { PLAIN_IMAGE, flavorOf, imageOf, stageOf } from '../snapshot-stage.ts';
import type { Answer, Landing, Named, Outlook } from './answer.ts';
import { capacityTable } from './capacity.ts';
import { suppose } from './changes.ts';
import { landingOf } from './landing.ts';
import { named, oneOf, ownerOf } from './names.ts';
import { flavorsBySize, homelessIn } from './nowhere.ts';
import { MOST_SERVERS, type Question } from './question.ts';
import { withoutHosts } from './removed-hosts.ts';

export type * from './answer.ts';
export type { Changes, Question } from './question.ts';

const labelOf = (item: Named | undefined): Named | null => (item ? { id: item.id, name: item.name } : null);

const allLand = ({ placement }: Outlook): boolean => placement?.placed === placement?.requested;

/** Throws a 400 refusal for a question that names what the cloud does not have. It changes none of its arguments. */
export function whatIf(snapshot: Snapshot, settings: RehearsalSettings, question: Question): Answer {
  const { count = 1, changes = {} } = question;
  if (!Number.isInteger(count) || count < 1 || count > MOST_SERVERS) {
    throw badRequest(`The count must be from 1 to ${MOST_SERVERS}.`);
  }
  const flavor = question.flavor === undefined ? undefined : named('flavor', question.flavor, snapshot.flavors);
  const image = question.image === undefined ? undefined : named('image', question.image, snapshot.images);
  const owner = ownerOf(snapshot, question);
  const supposed = suppose(snapshot, settings, changes);
  const allZones = [...new Set(supposed.snapshot.hosts.map((host) => host.zone))].sort();
  const zone = question.zone === undefined ? undefined : oneOf('zone', question.zone, allZones);

  const common = { ...owner, userId: '', image: image ? imageOf(image) : PLAIN_IMAGE, zone, hints: {} };
  // Nearly every server has a port.
  const specOf = (each: Flavor): RequestSpec => ({
    ...common,
    flavor: each,
    needsPlugging: snapshot.real_networks === true && !isBareMetal(each),
  });
  const flavors = flavorsBySize(snapshot);
  const spec = flavor && specOf(flavorOf(flavor));

  function withFixes(landing: Landing, rehearsal: Rehearsal, asked: RequestSpec): Landing {
    if (landing.placed === count || !landing.explanation) return landing;
    const offered = flavors.filter(({ isPublic }) => isPublic);
    const { fixes, cutShort } = searchFixes(rehearsal, asked, { count, flavors: offered });
    return { ...landing, fixes, fixes_cut_short: cutShort };
  }
  function outlookOf(rehearsal: Rehearsal, { plugin }: RehearsalSettings, isLast: boolean): Outlook {
    const landing = spec && landingOf(rehearsal, spec, count, !snapshot.scheduler_options);
    const counting = {
      zones: zone === undefined ? allZones : [zone],
      hasPluginFilters: Boolean(plugin?.filters?.length),
    };
    return {
      hosts: [...rehearsal.hosts()].length,
      placement: landing && isLast ? withFixes(landing, rehearsal, spec) : landing,
      capacity: capacityTable(rehearsal, spec ? [spec] : flavors.map(specOf), counting),
    };
  }

  const isChanged = supposed.sentences.length > 0;
  const present = new Rehearsal(stageOf(snapshot), settings);
  const now = outlookOf(present, settings, !isChanged);
  const heading = { taken_at: snapshot.taken_at, flavor: labelOf(flavor), image: labelOf(image) };
  if (!isChanged) return { fits: allLand(now), ...heading, now };

  const keyOf = ({ kind, id }: { kind: string; id: string }): string => `${kind} ${id}`;
  const before = new Set(homelessIn(present, snapshot, owner.projectId).map(keyOf));
  const { removed, settings: changed, sentences } = supposed;
  const { snapshot: rest, displaced } = withoutHosts(supposed.snapshot, removed, changed, changes.dropServers ?? false);
  const future = new Rehearsal(stageOf(rest), changed);
  const nowhere = homelessIn(future, rest, owner.projectId).map((each) => ({
    ...each,
    already: before.has(keyOf(each)),
  }));
  const after = { changes: sentences, displaced, ...outlookOf(future, changed, true), nowhere };
  const fits = displaced.stranded.length === 0 && (spec ? allLand(after) : nowhere.every(({ already }) => already));
  return { fits, ...heading, now, after };
}
