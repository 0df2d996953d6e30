// What goes wrong in a chaos run. Each blow is over, and its victim back, when it resolves.
import { setTimeout as delay } from 'node:timers/promises';

/** A short pause ends within a lease. A long one outlasts it, and the time after which simulated hosts change hands. */
const PAUSES_MS = { short: [1_500, 4_000], long: [13_000, 22_000] };

export class Havoc {
  constructor(cluster, record, random) {
    Object.assign(this, { cluster, record, random });
  }

  #between([least, most]) {
    return Math.round(least + this.random() * (most - least));
  }

  #victim() {
    const up = this.cluster.replicas.filter(({ state }) => state === 'up');
    return up[Math.floor(this.random() * up.length)];
  }

  async kill(range = [0, 1_000]) {
    const [replica, awayMs] = [this.#victim(), this.#between(range)];
    this.record.countBlow('replica killed', `${replica.name} for ${awayMs} ms`);
    await replica.kill();
    await delay(awayMs);
    await replica.start();
  }

  longKill() {
    return this.kill(PAUSES_MS.long);
  }

  async pause(range = PAUSES_MS.short) {
    const [replica, awayMs] = [this.#victim(), this.#between(range)];
    this.record.countBlow('replica paused', `${replica.name} for ${awayMs} ms`);
    replica.pause();
    await delay(awayMs);
    replica.resume();
  }

  longPause() {
    return this.pause(PAUSES_MS.long);
  }

  async restartPostgres() {
    const awayMs = this.#between([0, 3_000]);
    this.record.countBlow('PostgreSQL restarted', `after ${awayMs} ms`);
    await this.cluster.postgres.crash();
    await delay(awayMs);
    await this.cluster.postgres.start();
  }

  /** For a few seconds no replica hears another's notices, so whatever leans on them goes stale. */
  async dropNotices() {
    this.record.countBlow('notices dropped', 'for 3000 ms');
    for (let times = 0; times < 15; times++) {
      await this.cluster.query("select pg_terminate_backend(pid) from pg_stat_activity where query like 'listen %'");
      await delay(200);
    }
  }

  async killDuringPause() {
    await Promise.all([this.longPause(), delay(1_000).then(() => this.kill())]);
  }

  async restartPostgresDuringPause() {
    await Promise.all([this.longPause(), delay(1_000).then(() => this.restartPostgres())]);
  }
}
