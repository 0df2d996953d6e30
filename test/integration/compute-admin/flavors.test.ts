import { beforeAll, describe, expect, it } from 'vitest';
import { findFlavorFor } from '../../../src/services/compute/db/flavors.ts';
import { ok } from '../../support/client.ts';
import { outcome, testCatalog } from '../../support/compute-admin.ts';

const body = (id, changes = {}) => ({ flavor: { id, name: `name-${id}`, ram: 512, vcpus: 1, disk: 1, ...changes } });
const PRIVATE = { 'os-flavor-access:is_public': false };

describe('a flavor', () => {
  let admin, member, stranger, db;
  beforeAll(async () => {
    ({ admin, member, stranger, db } = await testCatalog());
    await ok(admin().post('/flavors', body('taken')));
  });

  it('is shown as each microversion has it', async () => {
    const given = body(null, { ram: '2048', rxtx_factor: '1.5', description: 'größer' });
    const { id } = (await ok(admin('2.55').post('/flavors', given))).flavor;
    const at = async (version) => (await ok(member(version).get(`/flavors/${id}`))).flavor;
    const base = await at('2.1');
    expect(base).toEqual({
      id: expect.stringMatching(/^[0-9a-f-]{36}$/),
      name: 'name-null',
      ram: 2048,
      vcpus: 1,
      disk: 1,
      swap: '',
      rxtx_factor: 1.5,
      'OS-FLV-EXT-DATA:ephemeral': 0,
      'OS-FLV-DISABLED:disabled': false,
      'os-flavor-access:is_public': true,
      links: [{ rel: 'self', href: `${member().baseUrl}/flavors/${id}` }, expect.objectContaining({ rel: 'bookmark' })],
    });
    expect(await at('2.55')).toEqual({ ...base, description: 'größer' });
    expect(await at('2.61')).toEqual({ ...base, description: 'größer', extra_specs: {} });
    expect((await at('2.75')).swap).toBe(0);

    expect(await outcome(admin('2.54').put(`/flavors/${id}`, { flavor: { description: null } }))).toMatch(/^404/);
    await ok(admin('2.55').put(`/flavors/${id}`, { flavor: { description: null } }));
    expect((await at('2.55')).description).toBeNull();
    expect(await outcome(member().delete(`/flavors/${id}`))).toMatch(/^403/);
    expect(await outcome(admin().delete(`/flavors/${id}`))).toBe('202');
    expect(await outcome(member().get(`/flavors/${id}`))).toBe(`404 Flavor ${id} could not be found.`);
  });

  it.each([
    [{ name: 'name-taken' }, /^409 Flavor with name name-taken already exists/],
    [{ id: 'taken' }, /^409 Flavor with ID taken already exists/],
    [{ id: 'detail' }, /^400 .*no path could then reach/],
    [{ id: 'a/b' }, /^400 .*flavor.id/],
    [{ ram: 0 }, /^400 .*flavor.ram/],
    [{ vcpus: 2 ** 31 }, /^400 .*flavor.vcpus/],
    [{ name: ' padded' }, /^400 .*flavor.name/],
    [{ rxtx_factor: '0.0' }, /^400 .*above 0/],
    [{ 'os-flavor-access:is_public': 'maybe' }, /^400 .*boolean/],
    [{ description: 'early' }, /^400 .*needs microversion 2.55/],
  ])('is refused with %j', async (changes, want) => {
    expect(await outcome(admin().post('/flavors', body('refused', changes)))).toMatch(want);
    expect(await outcome(admin().get('/flavors/refused'))).toMatch(/^404/);
  });

  it('if private, exists only for admins and the projects that were granted it', async () => {
    const act = (action, tenant, id = 'secret') => admin('2.7').post(`/flavors/${id}/action`, { [action]: { tenant } });
    const seenBy = (projectId) => db.read((tx) => findFlavorFor(tx, 'secret', { projectId, isAdmin: false }));
    await ok(admin().post('/flavors', body('secret', PRIVATE)));
    expect(await ok(act('addTenantAccess', 'alpha'))).toEqual({
      flavor_access: [{ flavor_id: 'secret', tenant_id: 'alpha' }],
    });
    expect([(await seenBy('alpha')).id, await seenBy('beta')]).toEqual(['secret', undefined]);
    expect(await outcome(member().get('/flavors/secret/os-extra_specs'))).toBe('200');
    expect(await outcome(stranger().get('/flavors/secret/os-extra_specs'))).toMatch(/^404/);
    expect(await outcome(stranger().get('/flavors?marker=secret'))).toMatch(/^400 marker/);

    expect(await outcome(act('addTenantAccess', 'alpha'))).toMatch(/^409 Flavor access already exists/);
    expect(await outcome(act('addTenantAccess', 'nobody'))).toBe('400 Project ID nobody is not a valid project.');
    expect(await outcome(act('addTenantAccess', 'alpha', 'taken'))).toMatch(/^409 .*public flavor/);
    expect(await outcome(act('removeTenantAccess', 'beta'))).toMatch(/^404 Flavor access not found/);
    expect(await ok(act('removeTenantAccess', 'alpha'))).toEqual({ flavor_access: [] });

    await ok(act('addTenantAccess', 'beta'));
    await ok(admin().delete('/flavors/secret'));
    await ok(admin().post('/flavors', body('secret', PRIVATE)));
    expect(await ok(admin().get('/flavors/secret/os-flavor-access'))).toEqual({ flavor_access: [] });
  });

  it('keeps extra specs as text, and checks them from 2.86', async () => {
    const path = '/flavors/taken/os-extra_specs';
    const odd = { toString: 'x', 'trait:CUSTOM_A': 'maybe', n: 4 };
    await ok(admin('2.85').post(path, { extra_specs: odd }));
    expect(await outcome(admin('2.86').post(path, { extra_specs: { fine: '1', 'trait:CUSTOM_B': 'maybe' } }))).toMatch(
      /^400 .*'maybe' is not one of: required, forbidden/,
    );
    await ok(admin('2.86').put(`${path}/trait:CUSTOM_A`, { 'trait:CUSTOM_A': 'required' }));
    expect(await outcome(admin().put(`${path}/n`, { m: '1' }))).toBe('400 Request body and URI mismatch');
    expect(await ok(member().get(`${path}/n`))).toEqual({ n: '4' });
    expect(await outcome(admin().delete(`${path}/n`))).toBe('200');
    expect(await outcome(admin().delete(`${path}/constructor`))).toMatch(/^404/);
    expect(await outcome(member().post(path, { extra_specs: {} }))).toMatch(/^403/);
    expect(Object.entries((await ok(member().get(path))).extra_specs)).toEqual([
      ['toString', 'x'],
      ['trait:CUSTOM_A', 'required'],
    ]);
  });
});

describe('the list of flavors', () => {
  let clients;
  beforeAll(async () => {
    clients = await testCatalog();
    const flavors = [body('b', { ram: 1024 }), body('a', { disk: 20 }), body('d', PRIVATE), body('c', PRIVATE)];
    for (const flavor of flavors) await ok(clients.admin().post('/flavors', flavor));
    await ok(clients.admin().post('/flavors/c/action', { addTenantAccess: { tenant: 'alpha' } }));
  });
  const ids = ({ flavors }) => flavors.map(({ id }) => id).join('');

  it.each([
    ['admin', '', 'ab'],
    ['admin', 'is_public=True', 'ab'],
    ['admin', 'is_public=False', 'cd'],
    ['admin', 'is_public=None', 'abcd'],
    ['member', 'is_public=None', 'abc'],
    ['stranger', 'is_public=False', ''],
    ['member', 'minRam=1000', 'b'],
    ['member', 'minRam=99999999999', ''],
    ['member', 'minDisk=20', 'a'],
    ['member', 'sort_key=memory_mb&sort_dir=desc', 'bca'],
    ['member', 'sort_key=id&unknown=1', 'bac'],
  ])('for %s with ?%s is "%s"', async (who, query, want) => {
    expect(ids(await ok(clients[who]().get(`/flavors/detail?${query}`)))).toBe(want);
  });

  it.each(['flavorid', 'memory_mb', 'description', 'rxtx_factor', 'disabled'])('pages by %s', async (key) => {
    const client = clients.admin();
    let walked = '';
    for (let path = `/flavors?is_public=none&sort_key=${key}&sort_dir=desc&limit=3`; path;) {
      const page = await ok(client.get(path));
      walked += ids(page);
      path = page.flavors_links?.[0].href.slice(client.baseUrl.length);
    }
    expect(walked).toHaveLength(4);
    expect(walked).toBe(ids(await ok(client.get(`/flavors?is_public=none&sort_key=${key}&sort_dir=desc`))));
  });

  it.each(['is_public=perhaps', 'minRam=lots', 'sort_key=colour', 'limit=-1', 'marker=gone', 'unknown=1'])(
    'refuses ?%s',
    async (query) => {
      expect(await outcome(clients.admin('2.75').get(`/flavors?${query}`))).toMatch(
        new RegExp(`^400 .*${query.split('=')[0]}`),
      );
    },
  );
});
