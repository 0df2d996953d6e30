import { chunks } from '../../../base/collections.ts';
import type { Database } from '../../../store/index.ts';
import { nodeNames } from '../../baremetal/index.ts';
import type { IndexedProvider, Placement } from '../../placement/index.ts';
import { capacityOfHost, type HostCapacity } from '../model/capacity.ts';
import type { RegisteredHost } from './host-table.ts';
import type { LiveDirectory } from './live-directory.ts';

/** A few milliseconds of work. */
const HOSTS_IN_A_SLICE = 5_000;

export interface SurveyDependencies {
  readonly db: Database;
  readonly directory: LiveDirectory;
  readonly placement: Pick<Placement, 'index' | 'catchUp'>;
}

export interface Surveyed {
  readonly host: RegisteredHost;
  readonly tree: readonly IndexedProvider[];
  readonly capacity: HostCapacity;
}

/** By cell, and then by name with numbers in their order. A cell's nodes come last, the oldest first. */
function inMapOrder(hosts: readonly RegisteredHost[]): RegisteredHost[] {
  const collator = new Intl.Collator('en', { numeric: true });
  const compare = (a: string, b: string): number => (a === b ? 0 : collator.compare(a, b) || (a < b ? -1 : 1));
  const byKind = (a: RegisteredHost, b: RegisteredHost): number =>
    a.node || b.node ? Number(!b.node) - Number(!a.node) : compare(a.name, b.name);
  return hosts.toSorted((a, b) => compare(a.cell, b.cell) || byKind(a, b));
}

/** Joins hosts with their providers. It reads nothing from the database but the names of nodes. */
export class Survey {
  readonly #deps: SurveyDependencies;
  #order: { readonly revision: number; readonly hosts: readonly RegisteredHost[] } | undefined;

  constructor(deps: SurveyDependencies) {
    this.#deps = deps;
  }

  /** Visits every host in the map's order, and lets other requests through on the way. */
  async each(pause: () => Promise<void>, visit: (surveyed: Surveyed) => void): Promise<void> {
    const { directory } = this.#deps;
    await this.#catchUp();
    if (this.#order?.revision !== directory.revision) {
      this.#order = { revision: directory.revision, hosts: inMapOrder(directory.all()) };
    }
    const { hosts } = this.#order;
    const survey = await this.#surveyor(hosts);
    for (const slice of chunks(hosts, HOSTS_IN_A_SLICE)) {
      for (const host of slice) visit(survey(host));
      await pause();
    }
  }

  async named(name: string): Promise<Surveyed | undefined> {
    await this.#catchUp();
    const host = this.#deps.directory.named(name);
    return host && (await this.#surveyor([host]))(host);
  }

  async #catchUp(): Promise<void> {
    await Promise.all([this.#deps.directory.catchUp(), this.#deps.placement.catchUp()]);
  }

  async #surveyor(hosts: readonly RegisteredHost[]): Promise<(host: RegisteredHost) => Surveyed> {
    const { db, placement } = this.#deps;
    const names = hosts.some(({ node }) => node) ? await db.read(nodeNames) : undefined;
    return (host) => {
      const tree = placement.index.treeOf(host.uuid);
      return { host, tree, capacity: capacityOfHost(host, tree, (host.node && names?.get(host.uuid)) ?? null) };
    };
  }
}
