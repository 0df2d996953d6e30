import type { Owner } from './rows.ts';

/** The owners that must be looked at again, gathered between one look and the next. */
export class Suspects {
  #owners = new Set<Owner>();
  #isEveryone = true;

  add(owners: Iterable<Owner>): void {
    if (!this.#isEveryone) for (const owner of owners) this.#owners.add(owner);
  }

  addEveryone(): void {
    this.#isEveryone = true;
    this.#owners.clear();
  }

  /** If `look` fails, the next look is at everyone. */
  async examine(everyone: () => Promise<Owner[]>, look: (owners: readonly Owner[]) => Promise<void>): Promise<void> {
    const [owners, isEveryone] = [this.#owners, this.#isEveryone];
    [this.#owners, this.#isEveryone] = [new Set(), false];
    try {
      await look(isEveryone ? await everyone() : [...owners]);
    } catch (error) {
      this.addEveryone();
      throw error;
    }
  }
}
