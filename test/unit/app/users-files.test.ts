import { dirname } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfiguration, loadPolicy } from '../../../src/app/config/index.ts';
import { readFleetFile } from '../../../src/app/simulator/fleet-file.ts';
import { option } from '../../../src/base/options.ts';
import { readTextFile } from '../../../src/base/text-file.ts';
import { findCloud } from '../../../src/cli/cloud-client/find-cloud.ts';
import { parseRuleFile } from '../../../src/port-rules/index.ts';
import { fileWith } from '../../support/what-if.ts';

const table = { DEFAULT: { debug: option.boolean(false, ''), label: option.text('', ''), roles: option.list([], '') } };
const readConfiguration = (path) => loadConfiguration(table, { files: [path] }).settings.DEFAULT;

/** Each has a value in double quotes. `composes` marks those in which an accent may come apart. */
const FILES = [
  {
    kind: 'configuration',
    text: '[DEFAULT]\ndebug = true\nlabel = "Zürich"\nroles = a, b\n',
    read: readConfiguration,
    meaning: { debug: true, label: 'Zürich', roles: ['a', 'b'] },
  },
  {
    kind: 'fleet',
    text: 'hosts:\n  - name: old\n    zone: "Zürich"\n    vcpus: 4\n    memory_mb: 512\n    disk_gb: 9\n',
    read: (path) => readFleetFile(path).hosts,
    meaning: [{ name: 'old', zone: 'Zürich', report: { vcpus: 4 } }],
    composes: true,
  },
  {
    kind: 'rule',
    text: `CUSTOM_A:\n  - action: attach_port\n    filter: "network.name == 'Zürich West'"\n`,
    read(path) {
      const [{ filter }] = parseRuleFile(readTextFile(path, 1000), path).book.get('CUSTOM_A');
      return ['Zürich West', 'Zu\u0308rich\u00A0West', 'Zurich West'].map((name) => filter.matches({}, { name }));
    },
    meaning: [true, true, false],
    composes: true,
  },
  {
    kind: 'policy',
    text: 'lead: "role:équipe or role:admin"\ncreate: rule:lead\n',
    read(path) {
      const policy = loadPolicy([{ create: '@' }], path, expect.unreachable);
      return ['Équipe', 'member'].map((role) => policy.allows('create', { roles: [role] }, {}));
    },
    meaning: [true, false],
    composes: true,
  },
  {
    kind: 'clouds',
    text: 'clouds:\n  berth:\n    auth:\n      username: "zoë"\n      password: 0123\n',
    read(path) {
      const cwd = dirname(path);
      return Object.fromEntries(findCloud('berth', { cwd, env: { HOME: cwd, OS_CLIENT_CONFIG_FILE: path } }).values);
    },
    meaning: { username: 'zoë', password: '0123' },
  },
];

const SAME = {
  'as it is': (text) => text,
  'with CRLF and a byte order mark': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  'with CR alone': (text) => text.replaceAll('\n', '\r'),
  'in UTF-16, as PowerShell writes it': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  'in big-endian UTF-16': (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  'with no last line end': (text) => text.trimEnd(),
  'with spaces after each line, and lines of spaces': (text) => text.replaceAll('\n', ' \t\n  \n'),
  'joined to another file with a byte order mark': (text) => `\uFEFF# Mine\n\uFEFF${text}`,
  'with zero-width spaces before its lines': (text) => text.replace(/^/gm, '\u200B'),
  'with the no-break spaces of a web page': (text) => text.replaceAll(' ', '\u00A0'),
};

const REFUSED = {
  'in Latin-1': [(text) => Buffer.from(text, 'latin1'), 'save it as UTF-8'],
  'with typographic quotes': [(text) => text.replace(/"(.*)"/, '“$1”'), 'typographic quotes'],
  'in a Markdown fence': [(text) => `\`\`\`\n${text}\`\`\`\n`, 'Markdown fence'],
};

describe.each(FILES)('a $kind file', ({ kind, text, read, meaning, composes }) => {
  const forms = { ...SAME, ...(composes && { 'with its accents apart': (each) => each.normalize('NFD') }) };

  it.each(Object.entries(forms))('is understood %s', (_, save) => {
    expect(read(fileWith(kind, save(text)))).toMatchObject(meaning);
  });

  it.each(Object.entries(REFUSED))('is refused %s, with the line and the cause', (_, [save, cause]) => {
    expect(() => read(fileWith(kind, save(text)))).toThrow(new RegExp(`${kind}:\\d+.*${cause}`));
  });
});

it.each(['a,b,', '"a", "b"', "['a', 'b']", '[a,b]', '\n  a\n  b', 'a,\n  b'])('reads the list %j', (list) => {
  expect(readConfiguration(fileWith('conf', `[DEFAULT]\nroles = ${list}\n`)).roles).toEqual(['a', 'b']);
});

it('does not leave a rule at its default because its name has typographic quotes', () => {
  expect(() => loadPolicy([{ create: '@' }], fileWith('policy', '“create”: "!"\n'))).toThrow('policy:1: these are');
});

it.each(['{\n  // Nobody\n  "create": "!"\n}', '{\n  /* Nobody */ "create": "!"\n}', '\n// Nobody\n{\n"create": "!"}'])(
  'does not take a comment for part of a name, in %j',
  (json) => {
    expect(() => loadPolicy([{ create: '@' }], fileWith('policy', json))).toThrow(/policy:2: .*must start with #/);
  },
);

it('refuses YAML on which its library runs out of stack', () => {
  const path = fileWith('fleet', `${'- '.repeat(9000)}a\nb: 1`);
  expect(() => readFleetFile(path)).toThrow('fleet: this is not valid YAML: it is nested too deeply');
});
