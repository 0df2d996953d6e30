import { ok } from '../../support/client.ts';
import { addShare, addType, api, settled } from '../share/administration.ts';

export const SHARE_POOL = { name: 'nas@guarded#pool', zone: 'a', total_gb: 2 ** 40 };

let serial = 0;
const newRule = () => ({ access_type: 'ip', access_to: `10.0.${++serial >> 8}.${serial & 255}`, access_level: 'ro' });

async function addRule(admin, shareId, fields) {
  const body = { allow_access: { ...newRule(), ...fields } };
  return (await ok(api(admin).post(`/shares/${shareId}/action`, body))).access.id;
}

export async function furnishShares(admin) {
  await ok(api(admin).put(`/quota-sets/${admin.projectId}`, { quota_set: { shares: -1, gigabytes: -1 } }));
  const { id } = await addShare(admin, await addType(admin, { name: 'guarded' }), 1000);
  const metadata = { word: 'x' };
  await ok(api(admin).post(`/shares/${id}/metadata`, { metadata }));
  return {
    shares: id,
    share_instances: id,
    export_locations: (await ok(api(admin).get(`/shares/${id}/export_locations`))).export_locations[0].id,
    'share-access-rules': await addRule(admin, id, { metadata }),
  };
}

/** An action that deletes gets a share of its own each time. */
export async function spareShareFor(admin, action) {
  return action?.endsWith('force_delete') ? { id: (await addShare(admin, { id: 'guarded' })).id } : {};
}

export function shareBodies(admin, { shares: id }) {
  const metadata = { word: 'a' };
  const resized = (by) => async () => ({ new_size: (await settled(admin, id)).size + by });
  const actions = {
    extend: resized(50),
    shrink: resized(-1),
    force_delete: () => null,
    reset_status: () => settled(admin, id).then(() => ({ status: 'available' })),
    allow_access: newRule,
    deny_access: async () => ({ access_id: await addRule(admin, id) }),
    access_list: () => null,
  };
  const underBothNames = Object.entries(actions).flatMap(([action, argument]) =>
    [action, `os-${action}`].flatMap((name) =>
      ['shares', 'share_instances'].map((collection) => [
        `POST /${collection}/:id/action ${name}`,
        async () => ({ [name]: await argument() }),
      ]),
    ),
  );
  const share = { share_proto: 'NFS', size: 1, share_type: 'guarded', availability_zone: 'a', metadata };
  return {
    'POST /shares': () => ({ share: { ...share, scheduler_hints: { same_host: id } } }),
    'PUT /shares/:id': () => ({ share: { display_name: 'a', is_public: false } }),
    'POST /shares/:id/metadata': () => ({ metadata }),
    'PUT /shares/:id/metadata': () => ({ metadata }),
    'PUT /shares/:id/metadata/:key': () => ({ meta: metadata }),
    'PUT /share-access-rules/:id/metadata': () => ({ metadata }),
    ...Object.fromEntries(underBothNames),
  };
}
