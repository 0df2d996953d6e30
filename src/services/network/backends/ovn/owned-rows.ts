import { namedUuid } from '../../../../base/ids.ts';
import type { CopiedRow, RowChange } from '../../../../ovsdb/index.ts';
import { TABLES, isManaged, ownerIn, type Owner, type Ref } from './rows.ts';

export interface Hold {
  readonly holder: CopiedRow;
  readonly column: string;
}

/** The rows of a monitored copy, indexed so that finding one owner's costs the same however many others there are. */
export class OwnedRows {
  readonly cloud: string;
  readonly #rows = new Map<string, CopiedRow>();
  readonly #owners = new Map<string, Owner>();
  readonly #byOwner = new Map<Owner, Set<CopiedRow>>();
  readonly #holds = new Map<string, readonly Hold[]>();

  constructor(cloud: string) {
    this.cloud = cloud;
  }

  idOf({ table, key }: Ref): string {
    return namedUuid(this.cloud, `${table} ${key}`);
  }

  /** Whoever's it is. */
  find(id: string): CopiedRow | undefined {
    return this.#rows.get(id);
  }

  isOurs(id: string): boolean {
    return this.#owners.has(id);
  }

  owners(): Iterable<Owner> {
    return this.#byOwner.keys();
  }

  ownedBy(owner: Owner): CopiedRow[] {
    return [...(this.#byOwner.get(owner) ?? [])];
  }

  holdsOn(id: string): readonly Hold[] {
    return this.#holds.get(id) ?? [];
  }

  clear(): void {
    for (const index of [this.#rows, this.#owners, this.#byOwner, this.#holds]) index.clear();
  }

  /** Gives the owners, past and present, whose rows were touched. */
  follow(changes: readonly RowChange[]): Set<Owner> {
    const touched = new Set<Owner | undefined>();
    for (const { row, kind, columns } of changes) {
      const holds = isManaged(row.table) ? TABLES[row.table].holds : [];
      // A port that joins a switch concerns the port's owner, and not the switch's.
      if (kind !== 'changed' || [...columns.keys()].some((column) => !holds.includes(column))) {
        touched.add(this.#unfile(row));
        if (kind !== 'removed') touched.add(this.#file(row));
      }
      for (const column of holds) {
        for (const id of (columns.get(column) ?? []).map(String)) {
          this.#setHold(id, { holder: row, column }, kind !== 'removed' && row.members(column).has(id));
          touched.add(this.#owners.get(id));
        }
      }
    }
    touched.delete(undefined);
    return touched as Set<Owner>;
  }

  #file(row: CopiedRow): Owner | undefined {
    this.#rows.set(row.id, row);
    const owner = ownerIn(row, this.cloud);
    if (owner === undefined) return undefined;
    this.#owners.set(row.id, owner);
    this.#byOwner.set(owner, (this.#byOwner.get(owner) ?? new Set<CopiedRow>()).add(row));
    return owner;
  }

  #unfile(row: CopiedRow): Owner | undefined {
    this.#rows.delete(row.id);
    const owner = this.#owners.get(row.id);
    if (owner === undefined) return undefined;
    this.#owners.delete(row.id);
    const siblings = this.#byOwner.get(owner);
    siblings?.delete(row);
    if (siblings?.size === 0) this.#byOwner.delete(owner);
    return owner;
  }

  #setHold(id: string, hold: Hold, isHeld: boolean): void {
    const holds = this.holdsOn(id).filter(({ holder, column }) => holder !== hold.holder || column !== hold.column);
    if (isHeld) holds.push(hold);
    if (holds.length > 0) this.#holds.set(id, holds);
    else this.#holds.delete(id);
  }
}
