let serial = 0;

/** Changes its own resources, one request at a time, and remembers in `owned` what each should be. */
export class User {
  owned = new Map();

  constructor(client, scene, random) {
    Object.assign(this, { client, scene, random });
  }

  pick(items) {
    return items[Math.floor(this.random() * items.length)];
  }

  newName() {
    return `n${++serial}x`;
  }

  note(outcome) {
    this.client.record.countOutcome(outcome);
  }

  /** Makes a resource, or does one of `changes` to one that it has. */
  async step() {
    const id = this.pick([...this.owned.keys()]);
    if (id === undefined || (this.owned.size < this.most && this.random() < 0.5)) return this.create();
    await this.verify(id);
    return this[this.pick(this.changes)](id, this.owned.get(id));
  }

  async verify(id) {
    this.client.expectKept(`${this.noun} ${id}`, await this.observe(id), this.owned.get(id));
  }
}
