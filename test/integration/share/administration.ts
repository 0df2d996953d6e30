import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';

let serial = 0;

export const api = (user, version = '2.72') => user.http.at('/share/v2', `shared-file-system ${version}`);

export const typeBody = ({ specs, isPublic = true, ...fields } = {}) => ({
  share_type: {
    name: `type-${++serial}`,
    'share_type_access:is_public': isPublic,
    extra_specs: { driver_handles_share_servers: false, ...specs },
    ...fields,
  },
});

export const addType = async (admin, fields) => (await ok(api(admin).post('/types', typeBody(fields)))).share_type;

export const askForShare = (user, type, size = 1) =>
  api(user).post('/shares', { share: { share_proto: 'NFS', size, share_type: type.id } });

export const settled = (user, id) =>
  eventually(`share ${id} to settle`, async () => {
    const { share } = await ok(api(user).get(`/shares/${id}`));
    return !share.status.endsWith('ing') && share;
  });

/** Gives the share once it is available or in error. */
export const addShare = async (user, type, size) => settled(user, (await ok(askForShare(user, type, size))).share.id);

export async function removeShare(user, { id }) {
  await ok(api(user).delete(`/shares/${id}`));
  await eventually(`share ${id} to go`, async () => (await api(user).get(`/shares/${id}`)).status === 404);
}

export const poolsReported = (admin, count) =>
  eventually('the pools', async () => (await ok(api(admin).get('/scheduler-stats/pools'))).pools.length === count);

/** Such as `404 Share type x could not be found.` */
export async function refusal(pending) {
  const { status, body } = await pending;
  return `${status} ${Object.values(body)[0]?.message}`;
}
