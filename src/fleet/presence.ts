import type { Clock } from '../base/clock.ts';
import { chunks, groupBy } from '../base/collections.ts';
import type { Log } from '../base/log.ts';
import type { Database, WriteTx } from '../store/index.ts';
import { CHANNELS, tables } from './tables.ts';

const LONGEST_BEAT_MS = 10_000;

interface KnownAgent {
  readonly id: string;
  lastSeenAt: number;
  down: boolean;
  hostsRevision: number;
  hosts: readonly string[];
}

/**
 * Which agent answers for each host, and whether it is up. Liveness belongs to the agent, so ten thousand simulated
 * hosts share one heartbeat. Memory changes only as a write commits, so an older view never replaces a newer one.
 */
export class Presence {
  /** How often an agent shows that it is alive. */
  readonly beatMs: number;
  readonly #db: Database;
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #downMs: number;
  readonly #agents = new Map<string, KnownAgent>();
  readonly #byHost = new Map<string, KnownAgent>();
  readonly #listeners: ((host: string, up: boolean) => void)[] = [];
  /** Silence counts only while this replica could have heard and recorded a heartbeat. */
  #listeningSince: number;

  constructor({ db, clock, log }: { db: Database; clock: Clock; log: Log }, downMs: number) {
    this.#db = db;
    this.#clock = clock;
    this.#log = log;
    this.#downMs = downMs;
    this.#listeningSince = clock.now();
    this.beatMs = Math.min(LONGEST_BEAT_MS, downMs / 4);
  }

  agentOf(host: string): string | undefined {
    return this.#byHost.get(host)?.id;
  }

  hostsOf(agentId: string): readonly string[] {
    return this.#agents.get(agentId)?.hosts ?? [];
  }

  isUp(host: string): boolean {
    return this.#byHost.get(host)?.down === false;
  }

  lastSeenAt(host: string): number | undefined {
    return this.#byHost.get(host)?.lastSeenAt;
  }

  census(): Record<'agents' | 'hosts', { up: number; down: number }> {
    const counts = { agents: { up: 0, down: 0 }, hosts: { up: 0, down: 0 } };
    for (const { down, hosts } of this.#agents.values()) {
      // Such as a simulator with nothing to simulate.
      if (hosts.length === 0) continue;
      const state = down ? 'down' : 'up';
      counts.agents[state]++;
      counts.hosts[state] += hosts.length;
    }
    return counts;
  }

  onChange(listener: (host: string, up: boolean) => void): void {
    this.#listeners.push(listener);
  }

  async hearOf(hosts: readonly string[]): Promise<void> {
    if (hosts.some((host) => !this.#byHost.has(host))) await this.#db.write((tx) => this.load(tx));
  }

  /** The other simulators that are halfway to being marked down, or beyond. */
  async falteringSimulators(tx: WriteTx, own: string): Promise<string[]> {
    const silentMs = this.#downMs / 2;
    if (this.#clock.now() - this.#listeningSince < silentMs) return [];
    const rows = await tables(tx)
      .selectFrom('fleet_agents')
      .select('id')
      .where('credential_hash', 'is', null)
      .where('id', '!=', own)
      .where('last_seen_at', '<=', tx.now - silentMs)
      .execute();
    return rows.map(({ id }) => id);
  }

  async beat(tx: WriteTx, agentId: string): Promise<void> {
    await tables(tx)
      .updateTable('fleet_agents')
      .set({ last_seen_at: tx.now, down: 0 })
      .where('id', '=', agentId)
      .execute();
    if (this.#agents.get(agentId)?.down !== false) tx.notify(CHANNELS.agents, agentId);
    await this.load(tx, agentId);
  }

  /** Call after an agent has gained or lost a host. */
  async hostsChanged(tx: WriteTx, agentId: string): Promise<void> {
    await tables(tx)
      .updateTable('fleet_agents')
      .set((row) => ({ hosts_revision: row('hosts_revision', '+', 1) }))
      .where('id', '=', agentId)
      .execute();
    tx.notify(CHANNELS.agents, agentId);
    await this.load(tx, agentId);
  }

  /** Beats for the agents in this process, marks the silent ones down, and takes in what other replicas wrote. */
  async sweep(localAgents: readonly string[]): Promise<void> {
    try {
      await this.#db.write(async (tx) => {
        for (const id of localAgents) await this.beat(tx, id);
        if (this.#clock.now() - this.#listeningSince >= this.#downMs) {
          await tables(tx)
            .updateTable('fleet_agents')
            .set({ down: 1 })
            .where('down', '=', 0)
            .where('last_seen_at', '<=', tx.now - this.#downMs)
            .execute();
        }
        await this.load(tx);
      });
    } catch (error) {
      this.#listeningSince = this.#clock.now();
      throw error;
    }
  }

  /** Brings one agent, or all, into memory as `tx` commits. */
  async load(tx: WriteTx, only?: string): Promise<void> {
    const all = tables(tx).selectFrom('fleet_agents').select(['id', 'last_seen_at', 'down', 'hosts_revision']);
    const rows = await (only === undefined ? all : all.where('id', '=', only)).execute();
    const changed = new Set(
      rows.filter((row) => row.hosts_revision !== this.#agents.get(row.id)?.hostsRevision).map(({ id }) => id),
    );
    const hosts = [];
    for (const ids of chunks([...changed])) {
      const query = tables(tx).selectFrom('fleet_hosts').select(['name', 'agent_id']).where('agent_id', 'in', ids);
      hosts.push(await query.execute());
    }
    const hostsByAgent = groupBy(hosts.flat(), (host) => host.agent_id);

    tx.afterCommit(() => {
      const present = new Set(rows.map(({ id }) => id));
      for (const id of only === undefined ? this.#agents.keys() : [only]) {
        if (!present.has(id)) this.#forget(id);
      }
      for (const { id, last_seen_at: lastSeenAt, down, hosts_revision: hostsRevision } of rows) {
        const names = changed.has(id) ? (hostsByAgent.get(id) ?? []).map(({ name }) => name) : undefined;
        this.#update(id, { lastSeenAt, down: down === 1, hostsRevision }, names);
      }
    });
  }

  #release(agent: KnownAgent, kept: ReadonlySet<string>): void {
    for (const host of agent.hosts) {
      if (!kept.has(host) && this.#byHost.get(host) === agent) this.#byHost.delete(host);
    }
  }

  #forget(id: string): void {
    const agent = this.#agents.get(id);
    if (agent) this.#release(agent, new Set());
    this.#agents.delete(id);
  }

  #update(id: string, facts: Omit<KnownAgent, 'id' | 'hosts'>, hosts: readonly string[] | undefined): void {
    const agent = this.#agents.get(id) ?? { id, ...facts, hosts: [] };
    this.#agents.set(id, agent);
    const flipped = agent.down !== facts.down;
    if (hosts) this.#release(agent, new Set(hosts));
    const affected = hosts ?? (flipped ? agent.hosts : []);
    const changed = affected.filter((host) => this.isUp(host) === facts.down);
    Object.assign(agent, facts, hosts && { hosts });
    for (const host of hosts ?? []) this.#byHost.set(host, agent);

    if (flipped && changed.length > 0) {
      const fields = { hosts: changed.slice(0, 10), count: changed.length };
      if (facts.down) this.#log.warn(fields, 'hosts are silent, and marked down');
      else this.#log.info(fields, 'hosts are up again');
    }
    for (const host of changed) for (const listener of this.#listeners) listener(host, !facts.down);
  }
}
