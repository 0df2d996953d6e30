import { HOST } from '../../support/moves.ts';
import { Breach } from './record.ts';
import { User } from './user.ts';

const API = '/compute/v2.1';
/** What a boot may fail of: a full cloud, or the outages that the run itself causes. */
const FAIR_FAULTS = /^No valid host was found|database cannot be reached/;

const factsOf = (server) => ({
  status: server.status,
  host: server[HOST],
  flavor: server.flavor.original_name,
  mark: server.description,
});

/** Boots servers under the image prefilter, some in groups that all users share, and moves them between cells. */
export class ServerUser extends User {
  noun = 'server';
  most = 3;
  changes = ['resize', 'resize', 'resize', 'mark', 'mark', 'togglePower', 'remove', 'remove'];
  /** The ones that any host can run, and that no group ties down. */
  #movable = new Set();

  async show(id) {
    return (await this.client.get(`${API}/servers/${id}`)).server;
  }

  async observe(id) {
    return factsOf(await this.show(id));
  }

  /** A confirm shows no task, so this asks for the server's operations. */
  async atRest(id) {
    await this.client.atRest(id);
    return this.show(id);
  }

  /** Gives nothing for a server that went to ERROR, and has been deleted again. */
  async boot(kind, fields, group) {
    const name = this.newName();
    const body = { server: { name, description: name, ...fields }, 'os:scheduler_hints': group && { group } };
    const wasDone = async () => {
      // A list by name would pass over a cell that is out of reach.
      const server = (await this.client.get(`${API}/servers`)).servers.find((each) => each.name === name);
      return server && { server };
    };
    const { id } = (await this.client.change(kind, 'POST', `${API}/servers`, body, { wasDone })).body.server;
    this.client.expectFresh(`server ${id}`, (await this.client.read(`${API}/servers/${id}`)).body.server?.name, name);
    const server = await this.atRest(id);
    this.owned.set(id, { ...factsOf(server), mark: name });
    if (server.status === 'ACTIVE') return server;
    if (!FAIR_FAULTS.test(server.fault?.message)) throw new Breach('no wrong failure', JSON.stringify(server));
    this.note(`${kind} refused`);
    this.client.record.tell(`${kind} of ${id} failed: ${server.fault.message}`);
    await this.remove(id);
    return undefined;
  }

  async create() {
    const { images, flavors, groups, network } = this.scene;
    const image = this.pick(['plain', 'plain', 'plain', 'old', 'new']);
    const group = this.random() < 0.35 ? this.pick(Object.values(groups)) : undefined;
    const fields = { imageRef: images[image], flavorRef: flavors.any, networks: [{ uuid: network }] };
    const server = await this.boot('server boot', fields, group);
    if (!server) return;
    if (image !== 'plain' && !server[HOST].startsWith(image)) {
      throw new Breach('images get their devices', `server ${server.id} needs ${image}, and is on ${server[HOST]}`);
    }
    this.note(group ? 'server booted in a group' : 'server booted');
    if (image === 'plain' && group !== groups.together) this.#movable.add(server.id);
  }

  /** Sends an action, and gives the server once that has ended. One that is repeated has `changed` nothing so far. */
  async act(kind, id, body, changed) {
    const wasDone = async () => changed(await this.atRest(id));
    // A host or a cell that is out of reach gives 409, and a full cloud 400.
    const refusals = 'resize' in body ? [400, 409] : [409];
    const reply = await this.client.change(kind, 'POST', `${API}/servers/${id}/action`, body, { wasDone, refusals });
    if (reply.isRefused) this.client.record.tell(`${kind} of ${id} refused: ${JSON.stringify(reply.body)}`);
    // An edit that meets the operation must outlive it, whichever copy of the record is kept.
    await this.mark(id);
    return { server: await this.atRest(id), isRefused: reply.isRefused };
  }

  async resize(id, before) {
    if (!this.#movable.has(id)) return this.mark(id);
    const flavor = before.host.startsWith('old') ? 'new' : 'old';
    const migrations = async () => (await this.client.get(`${API}/os-migrations?instance_uuid=${id}`)).migrations;
    const earlier = (await migrations()).length;
    const isWaiting = ({ status }) => status === 'VERIFY_RESIZE';
    const body = { resize: { flavorRef: this.scene.flavors[flavor] } };
    const { server, isRefused } = await this.act('server resize', id, body, isWaiting);

    if (!isWaiting(server)) {
      const all = await migrations();
      if (!isRefused) this.client.expectKept(`the move of ${id}`, all.length > earlier && all[0].status, 'error');
      this.note('server resize refused or undone');
      return this.verify(id);
    }
    const after = { host: server[HOST], flavor };
    this.client.expectKept(`the cell of server ${id}`, after.host.slice(0, 3), flavor);
    const [kind, verdict, kept] = this.pick([
      ['resize confirm', 'confirmResize', after],
      ['resize revert', 'revertResize', {}],
    ]);
    await this.client.until(`${kind} of ${id}`, async () => {
      return !(await this.act(kind, id, { [verdict]: null }, (now) => !isWaiting(now))).isRefused;
    });
    this.#amend(id, kept);
    await this.verify(id);
    this.note(`${kind}ed across cells`);
  }

  async mark(id) {
    const [path, mark] = [`${API}/servers/${id}`, this.newName()];
    // A record that is being copied to another cell may refuse.
    const edit = () =>
      this.client.change('server edit', 'PUT', path, { server: { description: mark } }, { refusals: [409] });
    await this.client.until(`an edit of ${id}`, async () => !(await edit()).isRefused);
    this.#amend(id, { mark });
    this.client.expectFresh(`the mark of server ${id}`, (await this.observe(id)).mark, mark);
  }

  #amend(id, changes) {
    this.owned.set(id, { ...this.owned.get(id), ...changes });
  }

  async togglePower(id, before) {
    const [action, status] = before.status === 'ACTIVE' ? ['os-stop', 'SHUTOFF'] : ['os-start', 'ACTIVE'];
    const { isRefused } = await this.act(
      'server stop or start',
      id,
      { [action]: null },
      (now) => now.status === status,
    );
    if (!isRefused) this.#amend(id, { status });
    await this.verify(id);
  }

  async remove(id) {
    const path = `${API}/servers/${id}`;
    await this.client.change(`${this.noun} delete`, 'DELETE', path);
    this.owned.delete(id);
    await this.client.until(`server ${id} to go`, async () => (await this.client.read(path)).status === 404);
  }
}

/** Deploys bare-metal nodes, whose NICs the port rules bond. */
export class MetalUser extends ServerUser {
  noun = 'metal server';
  most = 2;
  changes = ['mark', 'remove', 'remove', 'remove'];

  async create() {
    const { images, flavors, metalNetworks } = this.scene;
    const server = await this.boot('metal deploy', {
      imageRef: images.plain,
      flavorRef: flavors.metal,
      networks: metalNetworks,
    });
    if (!server) return;
    const path = `/baremetal/v1/nodes/${server[HOST]}`;
    const node = await this.client.get(path);
    const { ports } = await this.client.get(`${path}/ports/detail`);
    const bonded = ports.filter((port) => port.portgroup_uuid !== null).map(({ vendor }) => vendor);
    const shown = [node.instance_uuid, node.provision_state, node.power_state, bonded];
    this.client.expectKept(`node ${node.uuid}`, shown, [server.id, 'active', 'power on', ['purple', 'purple']]);
    this.note('node deployed with a bond');
  }
}
