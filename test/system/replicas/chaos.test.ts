import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.ts';
import { afterwards } from '../../support/scope.ts';
import { THOROUGH } from '../../support/thorough.ts';
import { Client } from './client.ts';
import { startCluster } from './cluster.ts';
import { Havoc } from './havoc.ts';
import { checkAtRest, checkClaims } from './invariants.ts';
import { Operator } from './operator.ts';
import { Breach, Record } from './record.ts';
import { RouterUser } from './router-user.ts';
import { setScene } from './scene.ts';
import { MetalUser, ServerUser } from './server-user.ts';
import { ShareUser } from './share-user.ts';

const SEED = Number(process.env.BERTH_TEST_SEED ?? 1);
/** A directory for the replicas' logs and the run's own story. */
const LOGS = process.env.BERTH_TEST_LOGS;

const SHORT = { operations: 250, calm: 40, blows: ['kill', 'dropNotices', 'restartPostgresDuringPause'] };
const FULL = {
  operations: 5_000,
  calm: 120,
  blows: [...SHORT.blows, 'kill', 'longKill', 'pause', 'longPause', 'restartPostgres', 'killDuringPause'],
};
/** Each round of `blows` comes in a new order, with about `calm` operations before each. */
const PLAN = THOROUGH ? FULL : SHORT;

/** A user who meets a breach stops, and the others go on until there are this many. */
const MOST_BREACHES = 6;

/** A run that did none of these would keep every promise too. */
const MUST_HAPPEN = [
  'server booted',
  'server booted in a group',
  'resize confirmed across cells',
  'resize reverted across cells',
  'node deployed with a bond',
  'router moved to another driver',
  'share placed by Active IQ',
  'request of unknown outcome',
  'look at all claims',
];

function keepLogs({ replicas }, { story }) {
  mkdirSync(LOGS, { recursive: true });
  for (const { name, log } of replicas) writeFileSync(join(LOGS, `${name}.log`), log);
  writeFileSync(join(LOGS, 'story.log'), `${story.join('\n')}\n`);
}

it(
  `keeps its promises on three replicas through ${PLAN.operations} operations and chaos of seed ${SEED}`,
  { timeout: THOROUGH ? 7_200_000 : 600_000 },
  async () => {
    const [cluster, record] = [await startCluster(), new Record()];
    if (LOGS) afterwards(() => keepLogs(cluster, record));
    const scene = await setScene(cluster);
    let streams = 0;
    const newRandom = () => seededRandom(SEED * 1000 + streams++);
    const newClient = () => new Client(cluster, record, newRandom());
    const some = (count, Kind) => Array.from({ length: count }, () => new Kind(newClient(), scene, newRandom()));
    const users = {
      servers: [...some(10, ServerUser), ...some(2, MetalUser)],
      routers: some(3, RouterUser),
      shares: some(4, ShareUser),
      operators: some(1, Operator),
    };

    let [isOver, hasDealtAll] = [false, false];
    const hasMetAll = () => record.breaches.size > 0 || MUST_HAPPEN.every((what) => record.outcomes[what]);
    const hasDoneEnough = () => hasDealtAll && record.total >= PLAN.operations && hasMetAll();
    const goesOn = () => !(isOver ||= record.breaches.size >= MOST_BREACHES || hasDoneEnough());

    async function wreakHavoc(random) {
      const havoc = new Havoc(cluster, record, random);
      do {
        const order = PLAN.blows.map((blow) => [random(), blow]).sort(([a], [b]) => a - b);
        for (const [, blow] of order) {
          const due = record.total + PLAN.calm * (0.5 + random());
          while (goesOn() && record.total < due) await delay(50);
          if (goesOn()) await havoc[blow]();
        }
        hasDealtAll = true;
      } while (THOROUGH && goesOn());
    }

    async function watchClaims() {
      for (; goesOn(); await delay(200)) {
        // PostgreSQL is down at times. A statement that is wrong fails the last look, which forgives nothing.
        await checkClaims(cluster, record).catch(() => undefined);
      }
    }

    async function work(user) {
      while (goesOn()) await user.step();
    }

    const parties = [wreakHavoc(newRandom()), watchClaims(), ...Object.values(users).flat().map(work)];
    const fail = (error) => record.breach(error instanceof Breach ? error : { message: error.stack });
    const keeping = LOGS && setInterval(() => keepLogs(cluster, record), 5_000);
    await Promise.all(parties.map((party) => party.catch(fail)));
    clearInterval(keeping);
    await checkAtRest(cluster, newClient(), users);

    const { total, operations, outcomes, blows, breaches } = record;
    if (THOROUGH || LOGS) console.log({ seed: SEED, total, operations, outcomes, blows });
    expect([...breaches]).toEqual([]);
  },
);
