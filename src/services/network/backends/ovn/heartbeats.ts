/**
 * Berth raises `nb_cfg` in the northbound database, ovn-northd copies it south, and each chassis echoes it. So each is
 * judged only against the number that has reached it, and none is blamed for a fault further up.
 */
export class Heartbeats {
  readonly #patienceMs: number;
  readonly #behind = new Map<string, { echo: unknown; since: number; hasAnswered: boolean }>();

  constructor(patienceMs: number) {
    this.#patienceMs = patienceMs;
  }

  /** Whether it is answering. Undefined if it has been behind since it was first looked at, but not for long. */
  judge(name: string, sent: unknown, echo: unknown, now: number): boolean | undefined {
    const last = this.#behind.get(name);
    const hasAnswered = echo === sent || (last !== undefined && echo !== undefined && echo !== last.echo);
    if (hasAnswered || !last) {
      this.#behind.set(name, { echo, since: echo === sent ? Infinity : now, hasAnswered });
      return hasAnswered || undefined;
    }
    last.since = Math.min(last.since, now);
    return now - last.since < this.#patienceMs && (last.hasAnswered || undefined);
  }

  /** After a time in which nobody could be heard. */
  forget(): void {
    this.#behind.clear();
  }
}
