import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readCellMap, withCells } from '../../../src/snapshot/index.ts';
import { scratchDirectory } from '../../support/scope.ts';
import { aSnapshot, rehearse } from '../../support/snapshots.ts';

const TABLE = `+-----------+-----------+----------+
| Cell Name | Cell UUID | Hostname |
+-----------+-----------+----------+
|    old    |    u-1    |    a     |
|    new    |    u-2    |    b     |
+-----------+-----------+----------+
`;

function read(text) {
  const path = join(scratchDirectory(), 'cells');
  writeFileSync(path, text);
  return Object.fromEntries(readCellMap(path));
}

it.each([
  ["nova-manage's table", TABLE],
  ['the table among warnings', `Modules with known eventlet monkey patching issues: urllib3\n${TABLE}$ `],
  ['spaces and comments', '# moved last week\n a   old \n\nb new # for now\n'],
  ['tabs', 'a\told\nb\t\tnew'],
  ['CSV from a spreadsheet', '\uFEFF"Host","Cell"\r\n"a","old"\r\n,\r\nb,new\r\n'],
  ['semicolons with the cell first', 'Our hosts;;\ncell;rack;host\nold;;a\nnew;7;b\n'],
  ['CSV with stray tabs', 'a,\told\nb\t,new\n"a\t","old"\n"\tb","\tnew\t"'],
  ['other marks with tabs', 'a:\told\nb\t=\tnew\na;\told'],
  ['tabs between quotes', '"a"\t"old"\n"b"\t"new"'],
  ['YAML', '---\na: old\nb: "new"\n'],
  ['equals signs', 'a = old\nb=new\na = old\n'],
])('reads a cell map in the form of %s', (_, text) => {
  expect(read(text)).toEqual({ a: 'old', b: 'new' });
});

it('calls a cell that has no name by its UUID', () => {
  expect(read(TABLE.replace(' old', 'None'))).toEqual({ a: 'u-1', b: 'new' });
});

it.each([
  ['', 'it names no host'],
  [TABLE.slice(0, -38), ':5: the table is cut short'],
  ['a old\nb\n', ':2: expected 2 columns, but found 1'],
  ['a old\na new\n', ':2: the host a is put in both old and new'],
  ['a,old\tnew', "a,old is not a host's name"],
  ['{"a": "old"}', "is not a host's name"],
])('refuses the cell map %j', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});

const cellsOf = ({ hosts }) => Object.fromEntries(hosts.map(({ name, cell }) => [name, cell]));

it('matches services and short names, and reports the rest', () => {
  const hosts = ['a.example.org', 'B', 'c.east', 'c.west'].map((name) => ({ name }));
  const snapshot = aSnapshot({ hosts: [...hosts, { name: 'node', service: 'ironic' }] });
  const map = new Map(Object.entries({ a: 'cell1', 'b.example.org': 'two', c: 'two', ironic: 'metal' }));
  const placed = withCells(withCells(snapshot, { key: 'none' }), { map });
  expect(cellsOf(placed)).toEqual({
    'a.example.org': 'cell1',
    B: 'two',
    'c.east': null,
    'c.west': null,
    node: 'metal',
  });
  expect(placed.gaps).toEqual([
    'Hosts that the cell map names and the cloud lacks: 1 ("c"). They are ignored.',
    'Hosts that were given no cell: 2 ("c.east", "c.west"). They are in no known cell.',
  ]);
  const inCell1 = [...rehearse(placed).hosts()].filter(({ cell }) => cell === 'cell1');
  expect(inCell1).toMatchObject([{ name: 'a.example.org' }]);
});

it("takes cells from aggregates' metadata, and guesses none for a host in two", () => {
  const aggregates = [
    { name: 'one', metadata: { cell: 'old' }, hosts: ['a', 'b'] },
    { name: 'two', metadata: { cell: 'new' }, hosts: ['b'] },
  ];
  const placed = withCells(aSnapshot({ hosts: [{ name: 'a' }, { name: 'b' }], aggregates }), { key: 'cell' });
  expect(cellsOf(placed)).toEqual({ a: 'old', b: null });
  expect(placed.gaps).toEqual([expect.stringContaining('more than one cell: 1 ("b")')]);
});
