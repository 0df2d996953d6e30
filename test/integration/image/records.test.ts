import { beforeAll, describe, expect, it } from 'vitest';
import { ok } from '../../support/client.ts';
import { serveImages } from '../../support/images.ts';

const statusOf = async (pending) => (await pending).status;
const DATA = Buffer.from('data');

describe('image records', () => {
  let cloud, alice, bob, admin;
  beforeAll(async () => {
    cloud = await serveImages({ limits: { image_property_quota: 3, image_tag_quota: 2, image_member_quota: 2 } });
    ({ alice, bob, admin } = cloud);
  });

  it('answers discovery without a token, and nothing else', async () => {
    const { status, body } = await cloud.anonymous.get('/image');
    expect([status, body.versions[0].links[0].href]).toEqual([300, `${cloud.url}/image/v2/`]);
    expect((await cloud.anonymous.get('/image/v2/images')).body).toMatchObject({ code: '401 Unauthorized' });
  });

  it('nests an error for glanceclient, which reads no other JSON', async () => {
    const { body } = await alice.get('/images/x', { 'user-agent': 'python-glanceclient' });
    expect(Object.values(body).map(({ message }) => message)).toEqual(['No image found with ID x']);
  });

  it('asks the add_image rule about the new image', async () => {
    const { post } = (await serveImages({ overrides: { add_image: "'raw':%(disk_format)s" } })).alice;
    const replies = await Promise.all(['raw', 'iso'].map((disk_format) => post('/images', { disk_format })));
    expect(replies.map(({ status }) => status)).toEqual([201, 403]);
  });

  it('creates a queued image whose fields are all in the published schema', async () => {
    const image = await alice.create({ name: 'Образ', tags: ['b', 'a', 'b'], constructor: '', min_ram: 64 });
    expect(image).toMatchObject({ status: 'queued', owner: 'a', visibility: 'shared', tags: ['a', 'b'], size: null });
    expect(await alice.show(image.id.toUpperCase())).toEqual(image);
    const { properties } = await ok(alice.get('/schemas/image'));
    expect(Object.keys(image).sort()).toEqual([...Object.keys(properties), 'constructor'].sort());
  });

  it.each([
    [{ disk_format: 'floppy' }, 400, 'disk_format'],
    [{ min_ram: -1 }, 400, 'min_ram'],
    [{ id: 'x' }, 400, 'a UUID'],
    [{ hw_cpus: 4 }, 400, 'hw_cpus. It must be string'],
    [{ ['k'.repeat(256)]: '' }, 400, '255'],
    [{ status: 'active' }, 403, 'read-only'],
    [{ os_glance_x: '' }, 403, 'reserved'],
    [{ visibility: 'public' }, 403, 'publicize_image'],
    [{ owner: 'b' }, 403, 'add_image'],
    [{ tags: ['a', 'b', 'c'] }, 413, '2 tags'],
    [{ a: '', b: '', c: '', d: '' }, 413, '3 properties'],
  ])('refuses to create %j', async (fields, status, cause) => {
    expect(await alice.post('/images', fields)).toMatchObject({
      status,
      body: { message: expect.stringContaining(cause) },
    });
  });

  it('limits the size of all the properties together, however they are added', async () => {
    const value = 'v'.repeat(65_535);
    const { id } = await alice.create({ a: value });
    const refusal = { status: 413, body: { message: expect.stringContaining('131072 bytes of properties') } };
    expect(await alice.change(id, ['add', '/b', value])).toMatchObject(refusal);
    expect(await alice.post('/images', { a: '船'.repeat(50_000) })).toMatchObject(refusal);
  });

  it('patches attributes and properties', async () => {
    const { id } = await alice.create({ old: '1', kept: '2' });
    const changes = [
      ['replace', '/name', 'n'],
      ['add', '/a~1b~0', 'v'],
      ['remove', '/old'],
      ['replace', '/kept', '3'],
      ['add', '/tags', ['t']],
    ];
    const image = await ok(alice.change(id, ...changes));
    expect(image).toMatchObject({ name: 'n', 'a/b~': 'v', kept: '3', tags: ['t'] });
    expect(image).not.toHaveProperty('old');
    expect(await alice.show(id)).toEqual(image);
  });

  it.each([
    [['replace', '/absent', 'v'], 409],
    [['remove', '/absent'], 409],
    [['remove', '/name'], 403],
    [['replace', '/size', 1], 403],
    [['add', '/locations/-', {}], 403],
    [['add', '/__proto__', 'v'], 403],
    [['replace', '/disk_format', 'qcow2'], 403],
    [['replace', '/owner', 'b'], 403],
    [['replace', '/visibility', 'public'], 403],
    [['replace', '/protected', 'yes'], 400],
    [['add', '/p'], 400],
    [['add', 'p', 'v'], 400],
    [['add', '/tags/0', 'v'], 400],
    [['move', '/p', 'v'], 400],
  ])('refuses the whole patch that holds %j', async (change, status) => {
    const id = await alice.createWith(DATA, { name: 'before' });
    expect(await statusOf(alice.change(id, ['replace', '/name', 'after'], change))).toBe(status);
    expect((await alice.show(id)).name).toBe('before');
  });

  it('takes a patch in the form of version 2.0, and no mix of the two forms', async () => {
    const { id } = await alice.create({ old: '1' });
    const patch = (version, ...body) =>
      alice.patch(`/images/${id}`, body, { 'content-type': `application/openstack-images-${version}-json-patch` });
    const image = await ok(patch('v2.0', { replace: '/name', value: 'n' }, { remove: '/old' }));
    expect([image.name, image.old]).toEqual(['n', undefined]);
    const refused = [
      patch('v2.0', { op: 'add', path: '/a', value: 'b' }),
      patch('v2.0', { add: '/a', remove: '/a', value: 'b' }),
      patch('v2.1', { add: '/a', value: 'b' }),
    ];
    expect(await Promise.all(refused.map(statusOf))).toEqual([400, 400, 400]);
  });

  it('adds and removes tags', async () => {
    const { id } = await alice.create({ tags: ['old'] });
    await ok(alice.put(`/images/${id}/tags/a%2Fb`));
    await ok(alice.delete(`/images/${id}/tags/old`));
    expect(await statusOf(alice.delete(`/images/${id}/tags/old`))).toBe(404);
    expect((await alice.show(id)).tags).toEqual(['a/b']);
  });

  it('deletes only what is not protected, and never reuses the id', async () => {
    const { id } = await alice.create({ protected: true });
    expect(await statusOf(admin.delete(`/images/${id}`))).toBe(403);
    await ok(alice.change(id, ['replace', '/protected', false]));
    expect(await statusOf(alice.delete(`/images/${id}`))).toBe(204);
    expect(await statusOf(alice.get(`/images/${id}`))).toBe(404);
    expect(await statusOf(bob.post('/images', { id }))).toBe(409);
  });

  it.each([
    { visibility: 'private', seen: false, listed: false },
    { visibility: 'shared', seen: false, listed: false },
    { visibility: 'community', seen: true, listed: false },
    { visibility: 'public', seen: true, listed: true },
  ])('shows a $visibility image to other projects: $seen', async ({ visibility, seen, listed }) => {
    // Properties that are named like the keys of policy checks grant nothing.
    const id = await admin.createWith(DATA, {
      name: visibility,
      owner: 'a',
      visibility,
      project_id: 'b',
      member_id: 'b',
    });
    const path = `/images/${id}`;
    for (const read of [bob.get(path), bob.get(`${path}/file`)]) expect(await statusOf(read)).toBe(seen ? 200 : 404);
    expect((await cloud.service.findVisible(cloud.caller('member', 'b'), id))?.bytes).toBe(seen ? 4 : undefined);
    expect(await bob.names(`id=${id}`)).toHaveLength(Number(listed));
    expect(await bob.names(`id=${id}&visibility=all`)).toHaveLength(Number(seen));
    expect(await alice.names(`id=${id}`)).toEqual([visibility]);
    const writes = [
      bob.delete(path),
      bob.change(id),
      bob.upload(id, DATA),
      bob.put(`${path}/tags/t`),
      bob.post(`${path}/actions/deactivate`),
      bob.post(`${path}/members`, { member: 'b' }),
    ];
    for (const write of writes) expect(await statusOf(write)).toBe(seen ? 403 : 404);
  });

  it('lets a reader look but not create', async () => {
    const { id } = await alice.create();
    const reader = cloud.as('reader', 'a');
    expect([await statusOf(reader.get(`/images/${id}`)), await statusOf(reader.post('/images', {}))]).toEqual([
      200, 403,
    ]);
  });

  it('shares an image with members, who list it once they accept', async () => {
    const { id } = await alice.create({ name: 'gift' });
    const members = `/images/${id}/members`;
    const added = [];
    for (const member of ['b', 'b', 'c', 'd']) added.push(await statusOf(alice.post(members, { member })));
    expect(added).toEqual([200, 409, 200, 413]);
    expect((await ok(bob.get(members))).members).toMatchObject([{ member_id: 'b', status: 'pending' }]);
    expect([await bob.names('name=gift'), await bob.names('name=gift&member_status=pending')]).toEqual([[], ['gift']]);
    expect(await statusOf(alice.put(`${members}/b`, { status: 'accepted' }))).toBe(403);
    expect(await statusOf(bob.put(`${members}/c`, { status: 'accepted' }))).toBe(404);
    expect(await statusOf(bob.put(`${members}/b`, { status: 'accepted', member: 'c' }))).toBe(400);
    await ok(bob.put(`${members}/b`, { status: 'accepted' }));
    expect(await bob.names('name=gift')).toEqual(['gift']);

    await ok(alice.change(id, ['replace', '/visibility', 'private']));
    expect([await statusOf(bob.get(`/images/${id}`)), await bob.names('name=gift')]).toEqual([404, []]);
    await ok(alice.change(id, ['replace', '/visibility', 'shared']));
    await ok(alice.delete(`${members}/b`));
    expect(await statusOf(bob.get(`/images/${id}`))).toBe(404);
  });

  it('keeps the data of a deactivated image from all but admins', async () => {
    const path = `/images/${await alice.createWith(DATA)}`;
    await ok(alice.post(`${path}/actions/deactivate`));
    expect([await statusOf(alice.get(`${path}/file`)), await statusOf(admin.get(`${path}/file`))]).toEqual([403, 200]);
    await ok(alice.post(`${path}/actions/reactivate`));
    expect(await statusOf(alice.get(`${path}/file`))).toBe(200);
    expect(await statusOf(alice.post(`/images/${(await alice.create()).id}/actions/reactivate`))).toBe(403);
  });

  it.each(['/tasks', '/info/import', '/info/stores', '/metadefs/namespaces', '/images/x/locations'])(
    'says why %s is missing',
    async (path) => {
      expect(await admin.get(path)).toMatchObject({
        status: 404,
        body: { message: expect.stringContaining('not supported') },
      });
    },
  );
});

describe('listing images', () => {
  let alice;
  beforeAll(async () => {
    const cloud = await serveImages({
      limits: { limit_param_default: 4 },
      overrides: { get_image: "not 'yes':%(secret)s" },
    });
    alice = cloud.alice;
    const steps = [
      () => alice.createWith(Buffer.alloc(10), { name: 'u:22', tags: ['x', 'y'], os: 'linux' }),
      () => alice.createWith(Buffer.alloc(20), { name: 'b,c', tags: ['x'], protected: true }),
      () => alice.create({ name: 'a', disk_format: 'qcow2', os: 'bsd', min_ram: 512 }),
      () => alice.create({ name: 'secret', secret: 'yes' }),
      () => alice.create({ name: 'hidden', os_hidden: true }),
    ];
    for (const step of steps) {
      await step();
      cloud.clock.advance(1100);
    }
  });

  it.each([
    ['', ['a', 'b,c', 'u:22']],
    ['name=u:22', ['u:22']],
    ['name=in:a,"b,c"', ['a', 'b,c']],
    ['tag=x&tag=y', ['u:22']],
    ['os=bsd', ['a']],
    ['os_hidden=True', ['hidden']],
    ['protected=true', ['b,c']],
    ['status=queued&disk_format=qcow2&min_ram=512&owner=a', ['a']],
    ['size_min=11&size_max=999999999999', ['b,c']],
    ['created_at=2030-01-01T00:00:01Z', ['b,c']],
    ['created_at=gt:2030-01-01T00:00:01Z', ['a']],
    ['created_at=neq:2030-01-01T00:00:01Z', ['a', 'u:22']],
    ['sort=size:asc,name', ['a', 'u:22', 'b,c']],
    ['sort_key=name&sort_dir=desc', ['u:22', 'b,c', 'a']],
    ['limit=0', []],
  ])('answers ?%s', async (query, names) => {
    expect(await alice.names(query)).toEqual(names);
  });

  it('pages past an image that policy hides', async () => {
    const names = [];
    for (let next = '/v2/images?limit=1&sort=size:desc,name:desc'; next;) {
      const page = await ok(alice.get(next.slice('/v2'.length)));
      names.push(...page.images.map(({ name }) => name));
      next = page.next;
    }
    expect(names).toEqual(['b,c', 'u:22', 'a']);
  });

  it.each([
    'limit=-1',
    'marker=x',
    'sort=tags',
    'sort=name:up',
    'sort=name&sort_dir=asc',
    'visibility=x',
    'size_min=x',
    'created_at=soon',
    'name=in:"a',
    'a&'.repeat(201),
  ])('refuses query %#', async (query) => {
    expect(await statusOf(alice.get(`/images?${query}`))).toBe(400);
  });
});
