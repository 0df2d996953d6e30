import { clip } from '../../base/text.ts';

const EXAMPLES = 3;

/** Collects how a twin departs from its snapshot, each kind with a count and a few examples. */
export class Differences {
  readonly #kinds = new Map<string, { count: number; examples: string[] }>();

  /** `kind` is a sentence about all such cases, without its full stop. */
  add(kind: string, example: string): void {
    const known = this.#kinds.get(kind) ?? { count: 0, examples: [] };
    this.#kinds.set(kind, known);
    if (known.count++ < EXAMPLES) known.examples.push(clip(example));
  }

  sentences(): string[] {
    return [...this.#kinds].map(([kind, { count, examples }]) => {
      const more = count > examples.length ? ` and ${count - examples.length} more` : '';
      return `${kind}: ${examples.join(', ')}${more}.`;
    });
  }
}
