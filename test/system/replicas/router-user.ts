import { User } from './user.ts';

const ROUTERS = '/network/v2.0/routers';

/** Keeps routers of every flavor, one of which an appliance outside Berth runs, and moves them between flavors. */
export class RouterUser extends User {
  noun = 'router';
  most = 3;
  changes = ['changeFlavor', 'changeFlavor', 'rename', 'toggleGateway', 'remove'];

  async observe(id) {
    const { router } = await this.client.get(`${ROUTERS}/${id}`);
    return { name: router.name, provider: router.provider, hasGateway: router.external_gateway_info !== null };
  }

  async create() {
    const name = this.newName();
    const [provider, flavor_id] = this.pick(Object.entries(this.scene.routerFlavors));
    const wasDone = async () => {
      const find = async () => (await this.client.get(`${ROUTERS}?name=${name}`)).routers[0];
      const found = await find();
      if (found) await this.client.atRest(found.id);
      const router = found && (await find());
      return router && { router };
    };
    const body = { router: { name, flavor_id, admin_state_up: false } };
    const { id } = (await this.client.change('router create', 'POST', ROUTERS, body, { wasDone })).body.router;
    await this.#expect(id, { name, provider, hasGateway: false });
  }

  async #expect(id, wanted) {
    this.owned.set(id, wanted);
    this.client.expectFresh(`router ${id}`, await this.observe(id), wanted);
    await this.client.atRest(id);
  }

  async #update(kind, id, router, wanted) {
    const wasDone = async () => {
      await this.client.atRest(id);
      return JSON.stringify(await this.observe(id)) === JSON.stringify(wanted);
    };
    await this.client.change(kind, 'PUT', `${ROUTERS}/${id}`, { router }, { wasDone });
    await this.#expect(id, wanted);
  }

  async changeFlavor(id, before) {
    const others = Object.entries(this.scene.routerFlavors).filter(([name]) => name !== before.provider);
    const [provider, flavor_id] = this.pick(others);
    await this.#update('router flavor change', id, { flavor_id }, { ...before, provider });
    this.note('router moved to another driver');
  }

  rename(id, before) {
    const name = this.newName();
    return this.#update('router rename', id, { name }, { ...before, name });
  }

  toggleGateway(id, before) {
    const external_gateway_info = before.hasGateway ? null : { network_id: this.scene.outside };
    return this.#update('router gateway', id, { external_gateway_info }, { ...before, hasGateway: !before.hasGateway });
  }

  async remove(id) {
    await this.client.change('router delete', 'DELETE', `${ROUTERS}/${id}`);
    this.owned.delete(id);
    this.client.expectFresh(`deleted router ${id}`, (await this.client.read(`${ROUTERS}/${id}`)).status, 404);
  }
}
