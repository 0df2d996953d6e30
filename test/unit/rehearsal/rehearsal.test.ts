import { expect, it } from 'vitest';
import { aSnapshot, idOf, rehearse } from '../../support/snapshots.ts';

const twoApart = () =>
  rehearse(
    aSnapshot({
      hosts: [{ name: 'a' }, { name: 'b' }, { name: 'c', vcpus: 1 }, { name: 'off', disabled: true }],
      groups: [{ name: 'apart', policy: 'anti-affinity' }],
      servers: [
        { name: 'one', host: 'a', group: 'apart' },
        { name: 'two', host: 'b', group: 'apart' },
      ],
    }),
  );

const hostsFor = (rehearsal, name) =>
  rehearsal.fitting(rehearsal.read(rehearsal.specToMove(rehearsal.guest(idOf(name))))).map((host) => host.name);

it('moves a server by the rules of the scheduler, and counts it where it lands', () => {
  const rehearsal = twoApart();
  const guest = rehearsal.guest(idOf('one'));
  const { found } = rehearsal.decide(rehearsal.read(rehearsal.specToMove(guest)));
  rehearsal.move(guest, found.host.name, found.allocations);
  expect([found.host.name, rehearsal.host('c').servers, hostsFor(rehearsal, 'two')]).toEqual(['c', 1, ['a']]);
});

it('takes back all that an attempt changed', () => {
  const rehearsal = twoApart();
  const during = rehearsal.attempt(() => {
    rehearsal.setHost('off', { disabled: false });
    rehearsal.attempt(() => rehearsal.setHost('c', { up: false }));
    rehearsal.remove(idOf('two'));
    return hostsFor(rehearsal, 'one');
  });
  expect([during, hostsFor(rehearsal, 'one')]).toEqual([['b', 'c', 'off'], ['c']]);
});
