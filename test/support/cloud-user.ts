import { setTimeout as delay } from 'node:timers/promises';
import { httpClient, ok } from './client.ts';

const PATIENCE_MS = 50_000;
let serial = 0;

/** Asks until `probe` gives something. */
export async function eventually(what, probe, patienceMs = PATIENCE_MS) {
  const end = Date.now() + patienceMs;
  for (let pause = 5; Date.now() < end; pause = Math.min(pause * 1.5, 100)) {
    const found = await probe();
    if (found) return found;
    await delay(pause);
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** Logs in to a running cloud, and gives a client for each service with short cuts for the usual set-up. */
export async function cloudUser(url, { user, password, project }) {
  const domain = { id: 'default' };
  const identity = { methods: ['password'], password: { user: { name: user, domain, password } } };
  const login = await httpClient(url).post('/identity/v3/auth/tokens', {
    auth: { identity, scope: { project: { name: project, domain } } },
  });
  const { token } = await ok(login);
  const http = httpClient(url, { 'x-auth-token': login.headers.get('x-subject-token') });
  const made = {};

  const self = {
    userId: token.user.id,
    projectId: token.project.id,
    http,
    identity: http.at('/identity/v3'),
    image: http.at('/image/v2'),
    network: http.at('/network/v2.0'),
    placement: http.at('/placement', 'placement 1.39'),
    berth: http.at('/berth/v1'),
    compute: http.at('/compute/v2.1', 'compute 2.87'),
    computeAt: (version) => http.at('/compute/v2.1', `compute ${version}`),

    /** As an admin: makes a user with one role in a project, which is made too if need be, and logs that user in. */
    async addUser(role, projectName) {
      const [existing] = (await ok(self.identity.get(`/projects?name=${projectName}`))).projects;
      const { id } =
        existing ?? (await ok(self.identity.post('/projects', { project: { name: projectName } }))).project;
      const created = await ok(
        self.identity.post('/users', { user: { name: `user-${++serial}`, password: 'secret' } }),
      );
      const { roles } = await ok(self.identity.get(`/roles?name=${role}`));
      await ok(self.identity.put(`/projects/${id}/users/${created.user.id}/roles/${roles[0].id}`));
      return cloudUser(url, { user: created.user.name, password: 'secret', project: projectName });
    },

    /** Each of these three gives the new id. */
    async addFlavor({ specs, ...fields } = {}) {
      const { flavor } = await ok(
        self.compute.post('/flavors', {
          flavor: { name: `flavor-${++serial}`, vcpus: 1, ram: 512, disk: 1, ...fields },
        }),
      );
      if (specs) await ok(self.compute.post(`/flavors/${flavor.id}/os-extra_specs`, { extra_specs: specs }));
      return flavor.id;
    },
    async addImage(fields = {}) {
      const image = {
        name: `image-${++serial}`,
        disk_format: 'raw',
        container_format: 'bare',
        visibility: 'community',
        ...fields,
      };
      const { id } = await ok(self.image.post('/images', image));
      await ok(
        self.image.put(`/images/${id}/file`, Buffer.alloc(4096), { 'content-type': 'application/octet-stream' }),
      );
      return id;
    },
    async addNetwork({ cidr = '10.0.0.0/16', ...fields } = {}) {
      const { network } = await ok(self.network.post('/networks', { network: { name: `net-${++serial}`, ...fields } }));
      await ok(
        self.network.post('/subnets', {
          subnet: { network_id: network.id, cidr, ip_version: cidr.includes(':') ? 6 : 4 },
        }),
      );
      return network.id;
    },

    /** Sends a create request and gives the reply. An admin may leave out `flavorRef`, and anyone `imageRef`. */
    async create({ hints, ...fields } = {}) {
      const flavorRef = fields.flavorRef ?? (await (made.flavor ??= self.addFlavor()));
      const imageRef = fields.imageRef ?? (await (made.image ??= self.addImage()));
      const server = { name: `server-${++serial}`, networks: 'none', ...fields, flavorRef, imageRef };
      return self.compute.post('/servers', { server, 'os:scheduler_hints': hints });
    },
    /** The server, once it has no task under way. */
    settled: (id) =>
      eventually(`server ${id} to settle`, async () => {
        const { server } = await ok(self.compute.get(`/servers/${id}`));
        return server['OS-EXT-STS:task_state'] === null && server;
      }),
    /** Creates a server and gives it once it is ACTIVE or in ERROR. */
    boot: async (fields) => self.settled((await ok(self.create(fields))).server.id),
    act: (id, body) => self.compute.post(`/servers/${id}/action`, body),
    gone: (id) =>
      eventually(`server ${id} to go`, async () => (await self.compute.get(`/servers/${id}`)).status === 404),
    async destroy(id) {
      await ok(self.compute.delete(`/servers/${id}`));
      await self.gone(id);
    },
    operations: async () => (await ok(self.berth.get('/operations'))).operations,
  };
  return self;
}
