import { Breach } from './record.ts';
import { User } from './user.ts';

const SHARES = '/share/v2/shares';
const BUSY = ['creating', 'extending'];
const FAIR_FAULTS = /No valid pool was found|The storage could not/;

/** Fills the pools with shares that Active IQ places, and grows them. */
export class ShareUser extends User {
  noun = 'share';
  most = 4;
  changes = ['extend', 'rename', 'remove'];

  async observe(id) {
    const { name, size, status, host } = (await this.client.get(`${SHARES}/${id}`)).share;
    return { name, size, status, host };
  }

  #atRest(id) {
    return this.client.until(`share ${id}`, async () => {
      const share = await this.observe(id);
      return !BUSY.includes(share.status) && share;
    });
  }

  async #expectComplaint(id, kind) {
    const { messages } = await this.client.get(`/share/v2/messages?resource_id=${id}`);
    const said = messages.map(({ user_message }) => user_message).join(' ');
    if (!FAIR_FAULTS.test(said)) throw new Breach('no wrong failure', `${kind} of ${id} failed with "${said}"`);
    this.client.record.tell(`${kind} of ${id} failed: ${said}`);
    this.note(`${kind} refused`);
  }

  async create() {
    const [name, size] = [this.newName(), this.pick([2, 4, 7])];
    const wasDone = async () => {
      const [share] = (await this.client.get(`${SHARES}?name=${name}`)).shares;
      return share && { share };
    };
    const body = { share: { name, size, share_proto: 'NFS', share_type: this.scene.shareType } };
    const { id } = (await this.client.change('share create', 'POST', SHARES, body, { wasDone })).body.share;
    this.client.expectFresh(`share ${id}`, (await this.client.read(`${SHARES}/${id}`)).body.share?.name, name);
    const { status, host } = await this.#atRest(id);
    this.owned.set(id, { name, size, status, host });
    if (status !== 'available') return this.#expectComplaint(id, 'share create').then(() => this.remove(id));
    const [decision] = (await this.client.get(`/berth/v1/decisions/${id}`)).decisions;
    const advice = decision.weighers?.find((weigher) => weigher.name === 'active-iq');
    this.note(advice && !advice.skipped ? 'share placed by Active IQ' : 'share placed without advice');
  }

  async extend(id, before) {
    const size = before.size + 2;
    const wasDone = async () => JSON.stringify(await this.#atRest(id)) !== JSON.stringify(before);
    await this.client.change(
      'share extend',
      'POST',
      `${SHARES}/${id}/action`,
      { extend: { new_size: size } },
      { wasDone },
    );
    const after = await this.#atRest(id);
    if (after.size === size) return void this.owned.set(id, { ...before, size });
    await this.#expectComplaint(id, 'share extend');
    if (after.status !== 'available') await this.remove(id);
  }

  async rename(id, before) {
    const name = this.newName();
    await this.client.change('share rename', 'PUT', `${SHARES}/${id}`, { share: { display_name: name } });
    this.owned.set(id, { ...before, name });
    this.client.expectFresh(`the name of share ${id}`, (await this.observe(id)).name, name);
  }

  async remove(id) {
    const path = `${SHARES}/${id}`;
    const wasDone = async () => ['deleting', undefined].includes((await this.client.read(path)).body.share?.status);
    await this.client.change('share delete', 'DELETE', path, undefined, { wasDone });
    this.owned.delete(id);
    await this.client.until(`share ${id} to go`, async () => (await this.client.read(path)).status === 404);
  }
}
