import { readFileSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { MAX_SNAPSHOT_BYTES, readSnapshotFile, writeSnapshotFile } from '../../../src/snapshot/index.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot, idOf } from '../../support/snapshots.ts';

const sample = () => aSnapshot({ hosts: [{ name: 'a' }, { name: 'b' }], servers: [{ name: 'сервер', host: 'a' }] });
const TEXT = JSON.stringify(sample(), null, 2);

function fileWith(contents, name = 'cloud.json') {
  const path = join(scratchDirectory(), name);
  writeFileSync(path, contents, { mode: 0o644 });
  return path;
}

it.each([
  ['cloud.json', (bytes) => bytes],
  ['cloud.json.gz', gunzipSync],
])('replaces %s with a file for its owner alone', (name, unpack) => {
  const path = fileWith('old', name);
  writeSnapshotFile(path, sample());
  expect(JSON.parse(unpack(readFileSync(path)))).toEqual(sample());
  expect(readSnapshotFile(path)).toEqual(sample());
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(readdirSync(dirname(path))).toEqual([name]);
});

it('says where it cannot write', () => {
  const directory = scratchDirectory();
  expect(() => writeSnapshotFile(directory, sample())).toThrow('not a regular file');
  expect(() => writeSnapshotFile(join(directory, 'no', 'x.json'), sample())).toThrow('directory does not exist');
});

it.each([
  ['a BOM and CRLF', `\uFEFF${TEXT.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['gzip under a plain name', gzipSync(TEXT)],
  ['a key of a later release', JSON.stringify({ ...sample(), later: 1 })],
])('reads a file with %s', (_, contents) => {
  expect(readSnapshotFile(fileWith(contents))).toMatchObject(sample());
});

it.each([
  ['empty', '', 'is empty'],
  ['truncated', TEXT.slice(0, 900), 'cut short'],
  ['truncated while packed', gzipSync(TEXT).subarray(0, 200), 'cut short'],
  ['YAML', 'clouds:\n  berth: {}\n', 'not a snapshot'],
  ['other JSON', '{"servers": []}', 'not a snapshot'],
  ['null', 'null', 'not a snapshot'],
])('refuses a file that is %s', (_, contents, cause) => {
  expect(() => readSnapshotFile(fileWith(contents))).toThrow(cause);
});

it('refuses a file over the limit', () => {
  const path = fileWith('');
  truncateSync(path, MAX_SNAPSHOT_BYTES + 1);
  expect(() => readSnapshotFile(path)).toThrow(`the limit is ${MAX_SNAPSHOT_BYTES} bytes`);
});

it.each([
  ['has version 2', (s) => (s.version = 2)],
  ['it has no hosts', (s) => delete s.hosts],
  ['hosts/1/up must be boolean', (s) => (s.hosts[1].up = 'yes')],
  ['holds the host "a" twice', (s) => (s.hosts[1].name = 'a')],
  [`holds the server "${idOf('сервер')}" twice`, (s) => s.servers.push(s.servers[0])],
  ['names the host "c", which it lacks', (s) => (s.servers[0].host = 'c')],
  ['names the flavor "big"', (s) => (s.servers[0].flavor = 'big')],
  ['names the image "x"', (s) => (s.servers[0].image = 'x')],
  ['names the server group "x"', (s) => (s.servers[0].group = 'x')],
  ['names the provider "x"', (s) => s.other_claims.push({ consumer: 'c', allocations: { x: { VCPU: 1 } } })],
  ['holds "VCPU" of the provider', (s) => delete s.providers[0].inventories.VCPU],
  ['form a circle', (s) => ([s.providers[0].parent, s.providers[1].parent] = [idOf('b'), idOf('a')])],
  ['is not a root', (s) => (s.providers[0].parent = idOf('b'))],
])('says of a changed snapshot: %s', (cause, change) => {
  const snapshot = sample();
  change(snapshot);
  expect(() => readSnapshotFile(fileWith(JSON.stringify(snapshot)))).toThrow(cause);
});
