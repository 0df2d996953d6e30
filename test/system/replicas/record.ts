/** A promise of Berth's that the run has seen broken. */
export class Breach extends Error {
  constructor(promise, message) {
    super(`${promise}: ${message}`);
  }
}

/** What happened in a run. */
export class Record {
  /** Requests for a change that got an answer, by kind. */
  operations = {};
  total = 0;
  outcomes = {};
  blows = {};
  breaches = new Set();
  /** The blows and the breaches, with their times, to read beside the replicas' logs. */
  story = [];

  countOperation(kind) {
    add(this.operations, kind);
    this.total++;
  }

  countOutcome(what) {
    add(this.outcomes, what);
  }

  countBlow(kind, detail) {
    add(this.blows, kind);
    this.tell(`${kind} ${detail} at operation ${this.total}`);
  }

  breach({ message }) {
    if (!this.breaches.has(message)) this.tell(message);
    this.breaches.add(message);
  }

  tell(line) {
    this.story.push(`${Date.now()} ${line}`);
  }
}

function add(counts, key) {
  counts[key] = (counts[key] ?? 0) + 1;
}
