import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadConfiguration } from '../../../src/app/config/index.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { OperatorError } from '../../../src/base/errors.ts';
import { capacityOf } from '../../../src/services/network/model/metainfo.ts';
import { loadProviders, providerOptions } from '../../../src/services/network/providers/index.ts';
import { readProviderLines } from '../../../src/services/network/providers/provider-lines.ts';
import { testLog } from '../../support/log.ts';
import { scratchDirectory } from '../../support/scope.ts';

const HA = 'neutron.services.l3_router.service_providers.ha.HaDriver';
const DRIVER = 'export default { ha: "optional" };';
const BOX = '[webhook:box]\nurl = http://127.0.0.1:1/routers\ntoken = hush\n';
const FILES = { 'a.mjs': DRIVER, 'more/b.mjs': DRIVER };

const lines = (...values) => `[service_providers]\n${values.map((value) => `service_provider = ${value}\n`).join('')}`;
const l3 = (...values) => lines(...values.map((value) => `L3_ROUTER_NAT:${value}`));

async function load(config, { files = FILES, env, log = testLog() } = {}) {
  const directory = scratchDirectory();
  for (const [name, text] of Object.entries({ ...files, 'berth.conf': config })) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  const { settings } = loadConfiguration(providerOptions, { files: [join(directory, 'berth.conf')], env });
  return loadProviders({ settings, log, clock: systemClock }, (kind) => ({ kind }));
}

/** A star marks the default, and brackets a provider that takes no router without a flavor. */
const summary = (providers) =>
  providers
    .map(({ name, isDefault, isStandard }) => (isStandard ? name : `(${name})`) + (isDefault ? '*' : ''))
    .join(' ');

describe('service_provider', () => {
  it.each([
    ['the built-ins alone', '', 'dvrha dvr ha single_node'],
    ['an empty value', lines(''), 'dvrha dvr ha single_node'],
    ['configured ones first', l3('One:a.mjs', 'two:more/b.mjs:default'), '(one) (two)* dvrha dvr ha single_node'],
    ["a built-in's name", l3('DVR:a.mjs'), 'dvr dvrha ha single_node'],
    ["a built-in's driver", l3(`sturdy:${HA}:default`), 'sturdy* dvrha dvr single_node'],
    ["one built-in's name with another's driver", l3(`dvr:${HA}`), 'dvr dvrha single_node'],
    ['stray spaces and capitals', l3(' Wall : webhook.Box : default') + BOX, '(wall)* dvrha dvr ha single_node'],
  ])('loads %s', async (_, config, want) => {
    expect(summary(await load(config))).toBe(want);
  });

  it('gives each built-in its kind, under any name', async () => {
    const kinds = (await load(l3(`sturdy:${HA}`))).map(({ name, driver: { kind } }) => [
      name,
      kind.ha,
      kind.distributed,
    ]);
    expect(kinds).toEqual([
      ['sturdy', true, false],
      ['dvrha', true, true],
      ['dvr', false, true],
      ['single_node', false, false],
    ]);
  });

  it('lets a variable replace the lines with several providers', async () => {
    const env = { OS_SERVICE_PROVIDERS__SERVICE_PROVIDER: `L3_ROUTER_NAT:x:${HA}, L3_ROUTER_NAT:y:webhook.box` };
    expect(summary(await load(l3('one:a.mjs') + BOX, { env }))).toBe('x (y) dvrha dvr single_node');
  });

  it('warns of what it passes over, and of a token that would cross the network bare', async () => {
    const log = testLog();
    const far = '[webhook:far]\nurl = http://appliance.invalid\ntoken = hush\n';
    const config = lines('VPN:far:vpnaas.IPsecVPNDriver:default', 'L3_ROUTER_NAT:far:webhook.far:default') + far + BOX;
    expect(summary(await load(config, { log }))).toBe('(far)* dvrha dvr ha single_node');
    expect(log.lines).toMatchObject([
      { level: 'warn', serviceType: 'VPN' },
      { level: 'warn', section: 'far', message: expect.stringContaining('unencrypted') },
      { level: 'warn', message: expect.stringContaining('[webhook:box] is ignored') },
    ]);
    expect(JSON.stringify(log.lines)).not.toContain('hush');
  });

  it.each([
    [l3('one'), 2, 'expected L3_ROUTER_NAT:NAME:DRIVER[:default]'],
    [l3(':a.mjs'), 2, 'expected L3_ROUTER_NAT:NAME:DRIVER[:default]'],
    [l3('one:a.mjs:default:x'), 2, 'expected L3_ROUTER_NAT:NAME:DRIVER[:default]'],
    [l3('one:a.mjs:first'), 2, 'only the word default may follow the driver, not "first"'],
    [l3(`${'n'.repeat(256)}:a.mjs`), 2, 'a name has at most 255 characters'],
    [l3('one:a.mjs', 'ONE:more/b.mjs'), 3, 'there is already a provider named one'],
    [l3('one:a.mjs', 'two:./a.mjs'), 3, 'the provider one already has the driver ./a.mjs'],
    [l3('one:webhook.box', 'two:webhook.BOX'), 3, 'the provider one already has the driver webhook.BOX'],
    [l3('one:a.mjs:default', `two:${HA}:default`), 3, 'the provider one is already the default'],
    [l3(`one:${HA}x`), 2, `Did you mean ${HA}?`],
    [l3('wall:webhook'), 2, 'Did you mean webhook.wall?'],
    [l3('one:vendor.l3.Driver'), 2, 'there is no driver vendor.l3.Driver'],
    [lines('l3_router:one:a.mjs'), 2, 'Did you mean L3_ROUTER_NAT?'],
    [l3(...Array.from({ length: 101 }, (_, at) => `p${at}:${at}.mjs`)), 102, 'the limit is 100 providers'],
  ])('refuses bad line %#, at its place', async (config, line, cause) => {
    const { message } = await load(config).catch((error) => error);
    expect(message).toContain(`berth.conf:${line}: [service_providers] service_provider: `);
    expect(message).toContain(cause);
  });

  it('reads any text as providers that differ, or refuses it in words', () => {
    const word = fc.oneof(fc.constantFrom('a', 'A ', 'b', 'default', 'a.mjs', 'webhook.a', HA), fc.string());
    const line = fc.array(word, { minLength: 2, maxLength: 3 }).map((parts) => ['L3_ROUTER_NAT', ...parts].join(':'));
    const property = fc.property(fc.array(line, { maxLength: 3 }), (texts) => {
      let read;
      try {
        read = readProviderLines(texts.join(','), '/etc').filter(({ source }) => source);
      } catch (error) {
        return error instanceof OperatorError;
      }
      return ['name', 'driverString'].every((key) => new Set(read.map((each) => each[key])).size === read.length);
    });
    expect(fc.check(property, { seed: 1, numRuns: 500 }).counterexample).toBeNull();
  });
});

describe('a driver module', () => {
  it('may be an instance of a class', async () => {
    const files = { 'a.mjs': 'export default new (class { #most = 7; capacity() { return this.#most; } })();' };
    const [{ driver }] = await load(l3('one:a.mjs'), { files });
    expect(driver.capacity('')).toBe(7);
  });

  it.each([
    [undefined, 'this router driver cannot be loaded'],
    ['throw new Error("no licence");', 'this router driver cannot be loaded: no licence'],
    ['export const ha = "optional";', 'its default export must be an object with some of ha, distributed'],
    ['export default {};', 'its default export must be an object with some of'],
    ['export default { preCommit() {} };', 'a driver has no member preCommit. Did you mean precommit?'],
    ['export default { ha: true };', 'ha must be one of unsupported, optional, mandatory'],
    ['export default { capacity: 5 };', 'capacity must be a function'],
    ['export default { async checkMetainfo() {} };', 'checkMetainfo cannot be async'],
    ['export default { async apply() {} };', 'it must have both apply and remove, or neither'],
    ['export default { async remove() {} };', 'it must have both apply and remove, or neither'],
  ])('is refused when it reads %s', async (text, cause) => {
    const { message } = await load(l3('one:a.mjs'), { files: text ? { 'a.mjs': text } : {} }).catch((error) => error);
    expect(message).toMatch(/^\S+a\.mjs: /);
    expect(message).toContain(cause);
  });
});

describe('a [webhook:NAME] section', () => {
  it.each([
    [
      BOX.replace('box', 'boxx'),
      'the provider wall needs a section [webhook:box] with url and token. Did you mean boxx?',
    ],
    ['[webhook:box]\ntoken = hush', '[webhook:box] url is required'],
    [`${BOX}token =`, '[webhook:box] token is required'],
    [`${BOX}token = hush hush`, 'berth.conf:6: [webhook:box] token: expected up to 4096 ASCII'],
    [`${BOX}url = 127.0.0.1:1`, 'berth.conf:6: [webhook:box] url: expected an http:// or https:// URL'],
    [`${BOX}url = http://me:hush@127.0.0.1:1`, 'the URL cannot have a user, a password, a query or a fragment'],
    [`${BOX}ha = true`, 'expected one of unsupported, optional, mandatory'],
    [`${BOX}ca_file = a.mjs`, 'ca_file needs a url that starts with https://'],
    [`${BOX}url = https://127.0.0.1:1\nca_file = a.mjs`, 'a.mjs: expected certificates in PEM'],
    [`${BOX}url = https://127.0.0.1:1\nca_file = ca.pem`, 'ca.pem: there is no such file'],
  ])('stops start-up in case %#, without showing the token', async (section, cause) => {
    const error = await load(l3('wall:webhook.box') + section).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(OperatorError);
    expect(error.message).toContain(cause);
    expect(error.message).not.toContain('hush');
  });
});

describe('metainfo', () => {
  it.each([
    ['', undefined],
    ['rack 7', undefined],
    ['{"zone": "a"}', undefined],
    ['{"max_routers": 0}', 0],
    ['\uFEFF {"max_routers": 12}\r\n', 12],
  ])('%j has the capacity %s', (text, want) => {
    expect(capacityOf(text)).toBe(want);
  });

  it.each([
    ["{'max_routers': 1}", 'is not JSON'],
    ['{"max_routers": "1"}', 'must be a whole number'],
    ['{"max_routers": null}', 'must be a whole number'],
    ['{"max_routers": -1}', 'must be a whole number'],
    ['{"maxRouters": 1}', 'must be spelled max_routers'],
  ])('%s is refused', (text, cause) => {
    expect(() => capacityOf(text)).toThrow(cause);
  });
});
