// What a plan counts on that a snapshot does not show.
import { plural } from '../../base/text.ts';
import { CROSS_CELL_RULE } from '../../services/compute/index.ts';
import type { Assignment, Following } from './assign.ts';
import type { Drain } from './mover.ts';
import type { Ties } from './ties.ts';

const ON_FOLLOWING: Readonly<Record<Following, string>> = {
  follows: 'Their targets are those that the scheduler would choose for one after another, ties aside.',
  differs: 'Left to itself it would strand some that this plan places, so plan again after the run.',
  unknown: 'There are too many to foresee its choices, so plan again after the run if any is left.',
};

export function notesOn(drain: Drain, { claimedHosts }: Ties, { steps, following }: Assignment): string[] {
  const { rehearsal, sources, snapshot } = drain;
  const crossing = steps.filter(({ mover, target }) => mover.spec.departure?.cell !== rehearsal.host(target)?.cell);
  const resizes = steps.filter(({ mover }) => mover.newFlavor);
  const grows = resizes.some(
    ({ mover: { guest, spec } }) =>
      spec.flavor.vcpus > guest.spec.flavor.vcpus || spec.flavor.ramMb > guest.spec.flavor.ramMb,
  );
  const claimed = claimedHosts.filter((name) => sources.has(name));
  const unlisted = snapshot.hosts.filter(({ name, has_unlisted_servers }) => has_unlisted_servers && sources.has(name));
  const services = new Set(snapshot.hosts.filter(({ name }) => sources.has(name)).map(({ service }) => service));
  const siblings = snapshot.hosts.filter(({ name, service }) => services.has(service) && !sources.has(name));
  return [
    siblings.length > 0 &&
      `A run disables whole compute services, and so ${plural(siblings.length, 'other host')} too, such as ${siblings[0]?.name}.`,
    unlisted.length > 0 &&
      `${plural(unlisted.length, 'source')}, such as ${unlisted[0]?.name}, may hold servers that could not be listed. The plan leaves those out.`,
    crossing.length > 0 &&
      `${plural(crossing.length, 'move')} would change cell. Policy ${CROSS_CELL_RULE} must allow that, and by default it does not.`,
    snapshot.hosts.some(({ cell }) => cell === null) &&
      'The cell of some hosts is not known, so a move may change cell unnoticed. Give --cell-map or --cell-key.',
    resizes.length > 0 &&
      `${plural(resizes.length, 'resize')} cannot be steered, since the scheduler chooses a resize's host. ${ON_FOLLOWING[following]}`,
    grows && "Some new flavors are larger, and their projects' quotas must allow that.",
    claimed.length > 0 &&
      `A claim that belongs to no server stays on ${plural(claimed.length, 'source')}, such as ${claimed[0]}: a move that is under way, or a leak.`,
  ].filter((note) => note !== false);
}
