import { expect } from 'vitest';
import { sagaKit } from '../../support/saga-kit.ts';
import { ROOMY, sharesOf } from './share-scene.ts';

const cloud = { hosts: [], pools: [{ name: 'filer@a#one', total_gb: 1000 }], config: ROOMY };
const gone = (id) => async (admin) => expect(await sharesOf(admin).show(id)).toBeUndefined();

sagaKit('making a share', {
  saga: 'share.create',
  cloud,
  async arrange(admin) {
    const type = await sharesOf(admin).addType();
    let id;
    return {
      perform: async (user) => (id = await sharesOf(user).create(type)),
      expectDone: (user) => sharesOf(user).expect(id, { status: 'available', host: 'filer@a#one' }),
      async expectUndone(user) {
        await sharesOf(user).expect(id, { status: 'error' });
        expect(await sharesOf(user).messages(id)).toHaveLength(1);
      },
    };
  },
});

sagaKit('extending a share', {
  saga: 'share.adjust',
  cloud,
  async arrange(admin) {
    const id = await sharesOf(admin).available(2);
    return {
      perform: (user) => sharesOf(user).act(id, { extend: { new_size: 5 } }),
      expectDone: (user) => sharesOf(user).expect(id, { status: 'available', size: 5 }),
      // A share that has grown is never shrunk back: clients may have used the room.
      async expectUndone(user) {
        const { status, size } = await sharesOf(user).show(id);
        expect(['extending_error 2', 'available 5']).toContain(`${status} ${size}`);
      },
    };
  },
});

sagaKit('deleting a share', {
  saga: 'share.delete',
  cloud,
  async arrange(admin) {
    const id = await sharesOf(admin).available();
    return {
      perform: (user) => sharesOf(user).remove(id),
      expectDone: gone(id),
      expectUndone: (user) => sharesOf(user).expect(id, { status: 'error_deleting' }),
    };
  },
});

sagaKit('discarding a volume', {
  saga: 'share.discard-volume',
  cloud,
  async arrange(admin) {
    const id = await sharesOf(admin).available();
    return { perform: (user) => sharesOf(user).act(id, { force_delete: null }), expectDone: gone(id) };
  },
});
