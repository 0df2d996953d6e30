import { expect, it } from 'vitest';
import { clientsFor, quoted } from '../../../src/agent/drivers/ganesha/configuration.ts';

const written = (server, address) => clientsFor(server, [{ address, level: 'ro' }]).map((client) => client.address);

it.each([
  ['192.0.2.1', '198.51.100.7/32', ['198.51.100.7']],
  ['192.0.2.1', '198.51.100.0/24', ['198.51.100.0/24']],
  ['192.0.2.1', '0.0.0.0/0', ['0.0.0.0/1', '128.0.0.0/1']],
  ['192.0.2.1', '2001:db8::/112', []],
  ['2001:db8::1', '2001:db8:0:0::7/128', ['2001:db8::7']],
  ['2001:db8::1', '0.0.0.0/0', []],
])('a server at %s writes the client %s as %j', (server, address, want) => {
  expect(written(server, address)).toEqual(want);
});

it.each(['', '*', 'host.example', '192.0.2.1; }', '192.0.2.1\n', '192.0.2.1/33', '192.0.2', 'fe80::1%eth0'])(
  'keeps the client %j out of the file',
  (address) => {
    expect(() => written('192.0.2.1', address)).toThrow('is not an IP address or a CIDR');
  },
);

it.each(['/srv/"a', '/srv/a\\', '/srv/a\nb'])('keeps the path %j out of the file', (path) => {
  expect(() => quoted(path)).toThrow('no quote, backslash or control character');
});
