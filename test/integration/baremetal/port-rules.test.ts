import { writeFileSync } from 'node:fs';
import { beforeAll, describe, expect, it } from 'vitest';
import { enrol } from '../../support/baremetal.ts';
import { ok } from '../../support/client.ts';
import { startTestCloud } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { BOND_RULES, GREEN, PURPLE, metalConfig } from '../../support/metal-servers.ts';

let admin, ruleFile, storage;

beforeAll(async () => {
  const made = metalConfig();
  ({ ruleFile } = made);
  const config = `${made.config}[conductor]\ntrait_based_networking_enable_default_trait = false\n`;
  ({ admin } = await startTestCloud({ config, log: testLog({ quiet: true }) }));
  storage = await admin.addNetwork({ name: 'storage' });
  await admin.addNetwork({ name: 'web' });
  const named = (...ports) => ports.map((port, at) => ({ ...port, name: `eth${at}` }));
  await enrol(admin, { node: { name: 'short', resource_class: 'big.one' }, ports: [GREEN, PURPLE] });
  await enrol(admin, { node: { name: 'full', resource_class: 'big.one' }, ports: named(GREEN, PURPLE, PURPLE, {}) });
});

const check = (rules) => ok(admin.berth.post('/port-rules/check', { rules }));
const ask = (fields) =>
  admin.berth.post('/port-rules/plan', {
    rules: BOND_RULES,
    traits: ['CUSTOM_BOND'],
    networks: ['web', storage],
    resource_class: 'CUSTOM_BIG_ONE',
    ...fields,
  });
const plan = (fields) => ok(ask(fields));
const ruleOf = (filter) => `  - action: attach_port\n    filter: ${filter}\n`;
const TYPO = `CUSTOM_A:\n${ruleOf("port.vendr == 'purple'")}`;

it('shows the rules in force, which stay when the file is broken', async () => {
  const loaded = () => ok(admin.berth.get('/port-rules'));
  writeFileSync(ruleFile, TYPO);
  const error = { line: 3, column: 13, text: expect.stringContaining('port.vendr') };
  expect(await loaded()).toEqual({ enabled: true, rules: BOND_RULES, error });
  writeFileSync(ruleFile, `# Mended\n${BOND_RULES}`);
  expect(await loaded()).toEqual({ enabled: true, rules: `# Mended\n${BOND_RULES}`, error: null });
});

it('keeps all three routes from a member', async () => {
  const { berth } = await admin.addUser('member', 'tenants');
  const replies = ['check', 'plan'].map((verb) => berth.post(`/port-rules/${verb}`, { rules: BOND_RULES }));
  for (const { status } of await Promise.all([berth.get('/port-rules'), ...replies])) expect(status).toBe(403);
});

describe('a check', () => {
  it.each([TYPO, `\uFEFF${TYPO.replaceAll('\n', '\r\n')}`])('places a mistake, however it was saved', async (text) => {
    const error = { line: 3, column: 13, text: 'unknown variable "port.vendr". Did you mean port.vendor?' };
    expect(await check(text)).toEqual({ valid: false, error });
  });

  it('gives the traits, and the first hundred warnings', async () => {
    const { traits, warnings, warning_count } = await check(`CUSTOM_A:\n${ruleOf('port.is_port').repeat(121)}`);
    expect([traits, warnings.length, warning_count]).toEqual([[{ name: 'CUSTOM_A', rules: 121 }], 100, 120]);
    expect(warnings[0]).toMatchObject({ line: 4, column: 5, code: 'shadowed' });
  });

  it('names its limit', async () => {
    expect((await check('#'.repeat(2 ** 17))).valid).toBe(true);
    expect((await check('#'.repeat(2 ** 17 + 1))).error.text).toContain('131072 characters');
  });
});

describe('a plan', () => {
  it('sums up the nodes, and shows the first that fits', async () => {
    const { node, misfits, ...counts } = await plan();
    expect(counts).toEqual({ total: 2, planned: 2, fitting: 1, notes: [] });
    expect(misfits).toMatchObject([{ network: 'storage', count: 1, nodes: ['short'] }]);
    expect(node.nics.map(({ name, carries, why }) => [name, carries, why])).toEqual([
      ['eth0', 'web', 'CUSTOM_BOND rule 2'],
      ['eth1', 'storage', 'CUSTOM_BOND rule 1, in a bond of 2 (802.3ad)'],
      ['eth2', 'storage', 'CUSTOM_BOND rule 1, in a bond of 2 (802.3ad)'],
      ['eth3', null, 'no rule matches'],
    ]);
    expect(node.rules.map(({ line }) => line)).toEqual([2, 7]);
  });

  it('says why the chosen node has none', async () => {
    const { node } = await plan({ node: 'short' });
    expect(node.impasse.reasons[0].text).toBe('1 port matches its filter, and it needs 2');
  });

  it('goes by the given text and a described network, and leaves the rules in force', async () => {
    const rules = `CUSTOM_BOND:\n${ruleOf("network.tags == 'new'")}`;
    expect((await plan({ rules, networks: [{ tags: ['new'] }] })).fitting).toBe(2);
    expect((await plan({ rules, networks: [{ tags: ['old'] }] })).fitting).toBe(0);
    expect((await ok(admin.berth.get('/port-rules'))).rules).toContain(BOND_RULES);
  });

  it('notes a trait without rules, and leaves out the default trait as this cloud does', async () => {
    const rules = `${BOND_RULES}CUSTOM_DEFAULT_TBN_TRAIT:\n${ruleOf("port.vendor == 'none'")}`;
    expect((await plan({ rules, traits: ['CUSTOM_BIND'] })).notes).toEqual([
      'The file has no rules for CUSTOM_BIND. Did you mean CUSTOM_BOND?',
      'On 2 nodes, no trait or default has rules, so the legacy order applies.',
    ]);
  });

  it('counts every node of a reason across reads, and names five', async () => {
    await Promise.all(Array.from({ length: 51 }, () => enrol(admin, { node: { resource_class: 'bare' } })));
    const { total, planned, misfits } = await plan({ resource_class: 'bare' });
    expect([total, planned, misfits[0].count, misfits[0].nodes.length]).toEqual([51, 51, 51, 5]);
    expect(await plan({ resource_class: undefined })).toMatchObject({ total: 53, fitting: 1 });
    expect(await plan({ resource_class: 'none' })).toMatchObject({ total: 0, node: null });
  });

  it.each([
    [{ rules: TYPO }, 400, 'line 3, column 13'],
    [{ networks: ['nowhere'] }, 400, 'Network nowhere could not be found'],
    [{ networks: Array(33).fill('web') }, 400, '32'],
    [{ node: 'nobody' }, 404, 'Node nobody could not be found'],
    [{ rules: `CUSTOM_BOND:\n${ruleOf('port.is_port').repeat(201)}` }, 400, 'At most 200 rules'],
    [{ rules: `CUSTOM_BOND:\n${ruleOf(`port.vendor == '${'a'.repeat(4000)}'`).repeat(5)}` }, 400, '16384 characters'],
  ])('refuses bad request %#', async (fields, code, words) => {
    expect((await ask(fields)).body.error).toMatchObject({ code, message: expect.stringContaining(words) });
  });
});
