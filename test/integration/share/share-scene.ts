import { expect } from 'vitest';
import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';

export const ROOMY = '[quota]\nshares = -1\ngigabytes = -1\n';

let serial = 0;

/** Short cuts for an admin's work with shares. */
export function sharesOf(admin) {
  const api = admin.http.at('/share/v2');
  const headers = { 'x-openstack-manila-api-version': '2.72' };
  const get = (path) => api.get(path, headers);
  const self = {
    async addType() {
      const share_type = { name: `type-${++serial}`, extra_specs: { driver_handles_share_servers: false } };
      return (await ok(api.post('/types', { share_type }, headers))).share_type.id;
    },
    create: async (share_type, size = 2) =>
      (await ok(api.post('/shares', { share: { share_proto: 'NFS', share_type, size } }, headers))).share.id,
    /** Nothing once it is gone. */
    show: async (id) => (await get(`/shares/${id}`)).body.share,
    list: async () => (await ok(get('/shares/detail'))).shares,
    until: (id, status) => eventually(`share ${status}`, async () => (await self.show(id))?.status === status),
    async available(size) {
      const id = await self.create(await self.addType(), size);
      await self.until(id, 'available');
      return id;
    },
    act: (id, action) => ok(api.post(`/shares/${id}/action`, action, headers)),
    remove: (id) => ok(api.delete(`/shares/${id}`, headers)),
    allow: async (id, access_to) => (await self.act(id, { allow_access: { access_type: 'ip', access_to } })).access.id,
    ruleStates: async (id) =>
      (await ok(get(`/share-access-rules?share_id=${id}`))).access_list.map(({ state }) => state),
    messages: async (id) => (await ok(get(`/messages?resource_id=${id}`))).messages.map((each) => each.user_message),
    expect: async (id, fields) => expect(await self.show(id)).toMatchObject(fields),
  };
  return self;
}
