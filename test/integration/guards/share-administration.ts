import { ok } from '../../support/client.ts';
import { eventually } from '../../support/cloud-user.ts';
import { addShare, addType, api, typeBody } from '../share/administration.ts';

/** A backend of its own, so that disabling it costs no other route its shares. */
export const SPARE_POOL = { name: 'spare@spare#spare', total_gb: 0 };

export async function furnishShareAdministration(admin, user) {
  await eventually(
    'the spare backend',
    async () => (await ok(api(admin).get('/services?host=spare@spare'))).services[0],
  );
  const failed = await addShare(admin, await addType(admin, { isPublic: false, specs: { unheard_of: 'x' } }));
  const [message] = (await ok(api(admin).get(`/messages?resource_id=${failed.id}`))).messages;
  return {
    '/share/types': (await addType(admin, { isPublic: false, specs: { word: 'x' } })).id,
    '/share/messages': message.id,
    'quota-sets': user.projectId,
    '/share/os-quota-class-sets': 'other',
  };
}

export function shareAdministrationBodies(admin, ids) {
  const access = { project: ids.projects };
  const after = (earlier, action) => async () => {
    await api(admin).post(`/types/${ids['/share/types']}/action`, { [earlier]: access });
    return { [action]: access };
  };
  const service = { host: 'spare@spare', binary: 'manila-share' };
  const underBothNames = (path, body) => ({ [`PUT /${path}`]: () => body, [`PUT /os-${path}`]: () => body });
  return {
    'POST /types': () => typeBody({ description: 'a', specs: { iops: '>= 5', availability_zones: 'a,b' } }),
    'PUT /types/:id': () => ({ share_type: { description: 'a', 'share_type_access:is_public': false } }),
    'POST /types/:id/action addProjectAccess': after('removeProjectAccess', 'addProjectAccess'),
    'POST /types/:id/action removeProjectAccess': after('addProjectAccess', 'removeProjectAccess'),
    'POST /types/:id/extra_specs': () => ({ extra_specs: { word: '<or> a <or> b' } }),
    'PUT /types/:id/extra_specs/:key': () => ({ word: 'a' }),
    ...underBothNames('quota-sets/:id', { quota_set: { shares: 5, force: true } }),
    ...underBothNames('quota-class-sets/:id', { quota_class_set: { shares: 5 } }),
    ...underBothNames('services/disable', { ...service, disabled_reason: 'a' }),
    ...underBothNames('services/enable', service),
  };
}
