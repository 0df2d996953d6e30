// Takes hosts out of a snapshot, and finds their servers other hosts.
import { summarizeSearch, type Explanation, type Step } from '../../scheduling/index.ts';
import type { HostRequest, Outcome } from '../../services/compute/index.ts';
import type { Snapshot, SnapshotServer } from '../../snapshot/index.ts';
import { Rehearsal, type RehearsalSettings } from '../rehearsal.ts';
import { stageOf } from '../snapshot-stage.ts';
import type { Guest } from '../stage.ts';
import { treesOf } from './added-hosts.ts';
import type { Displaced } from './answer.ts';
import { readOrRefuse } from './requests.ts';

type Move = Pick<SnapshotServer, 'host' | 'allocations'>;

const ON_A_NODE = 'A bare-metal server cannot move.';

const largestFirst = ({ spec: { flavor: a } }: Guest, { spec: { flavor: b } }: Guest): number =>
  b.ramMb - a.ramMb || b.vcpus - a.vcpus || b.rootGb - a.rootGb;

/** While their servers leave, the removed hosts are disabled. A server's own host is one of them, and is counted so. */
function reasonOf(explanation: Explanation): string {
  const closed = explanation.steps.filter(({ code }) => code === 'disabled' || code === 'source-host');
  const removed = closed.reduce((sum, step) => sum + step.removed, 0);
  const steps = explanation.steps.flatMap((step): Step[] => {
    if (step === closed.at(-1))
      return [{ code: 'disabled', reason: 'are removed or disabled', source: 'operator', removed }];
    return closed.includes(step) ? [] : [step];
  });
  return summarizeSearch({ ...explanation, steps });
}

/** One by one, as a migration with no named host would be decided. */
function moveAway(snapshot: Snapshot, removed: ReadonlySet<string>, settings: RehearsalSettings) {
  const rehearsal = new Rehearsal(stageOf(snapshot), settings);
  for (const name of removed) rehearsal.setHost(name, { disabled: true });
  const cellsLeft = new Set([...rehearsal.hosts()].flatMap(({ name, cell }) => (removed.has(name) ? [] : cell)));

  /** With its whole cell gone, a server is weighed as a new one is, and that decision costs far less than a move's. */
  function decide(guest: Guest, move: HostRequest, seed: number): Outcome {
    if (!cellsLeft.has(move.spec.departure?.cell ?? '')) {
      const asNew = rehearsal.decide(rehearsal.read(guest.spec), seed);
      if (asNew.found && 'ways' in rehearsal.tryHost(move, asNew.found.host.name)) return asNew;
    }
    return rehearsal.decide(move, seed);
  }
  const moves = new Map<string, Move>();
  const stranded: Displaced['stranded'][number][] = [];
  const leaving = [...removed].flatMap((name) => rehearsal.guestsOn(name)).sort(largestFirst);
  for (const [seed, guest] of leaving.entries()) {
    const { id, name, host } = guest;
    const request = rehearsal.host(host)?.node ? ON_A_NODE : readOrRefuse(rehearsal, rehearsal.specToMove(guest));
    const outcome = typeof request === 'string' ? request : decide(guest, request, seed);
    if (typeof outcome === 'string' || !outcome.found) {
      stranded.push({ id, name, host, reason: typeof outcome === 'string' ? outcome : reasonOf(outcome.explanation) });
      continue;
    }
    const { host: target, allocations } = outcome.found;
    rehearsal.move(guest, target.name, allocations);
    moves.set(id, { host: target.name, allocations });
  }
  return { moves, stranded };
}

/** Servers that find no other host are left out of the result, and so are all of them with `drop`. */
export function withoutHosts(
  snapshot: Snapshot,
  removed: ReadonlySet<string>,
  settings: RehearsalSettings,
  drop: boolean,
): { snapshot: Snapshot; displaced: Displaced } {
  const isLeaving = ({ host }: SnapshotServer): boolean => host !== null && removed.has(host);
  const servers = snapshot.servers.filter(isLeaving).length;
  const { moves, stranded } =
    drop || servers === 0 ? { moves: new Map<string, Move>(), stranded: [] } : moveAway(snapshot, removed, settings);
  const unlisted = snapshot.hosts.filter((host) => host.has_unlisted_servers && removed.has(host.name));
  const treeOf = treesOf(snapshot);
  const gone = new Set(snapshot.hosts.flatMap(({ name, provider }) => (removed.has(name) ? treeOf(provider) : [])));
  return {
    snapshot: {
      ...snapshot,
      hosts: snapshot.hosts.filter(({ name }) => !removed.has(name)),
      providers: snapshot.providers.filter((provider) => !gone.has(provider)),
      aggregates: snapshot.aggregates.map((each) => ({
        ...each,
        hosts: each.hosts.filter((name) => !removed.has(name)),
      })),
      servers: snapshot.servers.flatMap((server) => {
        const move = moves.get(server.id);
        return move ? { ...server, ...move } : isLeaving(server) ? [] : server;
      }),
    },
    displaced: {
      servers,
      moved: moves.size,
      dropped: drop ? servers : 0,
      stranded,
      unlisted_on: unlisted.map(({ name }) => name),
    },
  };
}
