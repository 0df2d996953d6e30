import fc from 'fast-check';
import { expect, it } from 'vitest';
import { chooseByFlags, chooseByFlavor } from '../../../src/services/network/model/driver-choice.ts';

const RUNS = { seed: 6, numRuns: 500 };
const FLAGS = ['ha', 'distributed'];
const VALUES = { unsupported: [false], optional: [false, true], mandatory: [true] };

const support = fc.constantFrom(...Object.keys(VALUES));
const providerLists = fc
  .tuple(
    fc.array(fc.record({ ha: support, distributed: support, isStandard: fc.boolean() }), { maxLength: 4 }),
    fc.nat(5),
  )
  .map(([kinds, usual]) =>
    kinds.map(({ isStandard, ...flags }, at) => ({
      name: `p${at}`,
      driverString: `driver.P${at}`,
      isDefault: at === usual,
      isStandard,
      driver: { ...flags, capacity: (metainfo) => (metainfo === '' ? undefined : Number(metainfo)) },
    })),
  );
const bothFlags = { ha: fc.boolean(), distributed: fc.boolean() };
const [givenFlags, defaultFlags] = [fc.record(bothFlags, { requiredKeys: [] }), fc.record(bothFlags)];
const profile = fc.record({
  driver: fc.constantFrom('p0', 'P1', 'driver.P0', 'driver.P2', ''),
  metainfo: fc.constantFrom('', '1', '3'),
  enabled: fc.constantFrom(true, true, false),
  routers: fc.nat(3),
});
const profileLists = fc
  .array(profile, { minLength: 1, maxLength: 5 })
  .map((profiles) => profiles.map((each, at) => ({ ...each, id: `profile-${at}` })));

const allows = ({ driver }, flags) =>
  FLAGS.every((name) => !(name in flags) || VALUES[driver[name]].includes(flags[name]));
const removedIn = ({ steps }) => steps.reduce((sum, { removed }) => sum + removed, 0);
const refusal = (status) => expect.objectContaining({ status });
const flavorOf = (profiles, fields) => ({
  id: 'f',
  name: '',
  serviceType: 'L3_ROUTER_NAT',
  enabled: true,
  profiles,
  ...fields,
});

it('gives a flavorless router to the default or the first standard provider that fits, and accounts for the rest', () => {
  const property = fc.property(providerLists, givenFlags, defaultFlags, (providers, given, defaults) => {
    const flags = { ...defaults, ...given };
    const fit = providers.filter((each) => (each.isDefault || each.isStandard) && allows(each, flags));
    const choose = () => chooseByFlags(providers, given, defaults);
    if (fit.length === 0) return void expect(choose).toThrow(refusal(400));
    const { provider, ha, distributed, explanation } = choose();
    expect(provider).toBe(fit.find(({ isDefault }) => isDefault) ?? fit[0]);
    expect({ ha, distributed }).toEqual(flags);
    expect(removedIn(explanation)).toBe(providers.length - fit.length);
  });
  fc.assert(property, RUNS);
});

it("gives a flavor's router to the emptiest profile that fits, or refuses for the hurdle that stopped the last", () => {
  const property = fc.property(
    providerLists,
    profileLists,
    givenFlags,
    defaultFlags,
    (providers, profiles, given, defaults) => {
      const providerOf = ({ driver }) => providers[Number.parseInt(driver.slice(-1))];
      const choose = () => chooseByFlavor(providers, flavorOf(profiles), given, defaults);
      let fit = profiles;
      for (const [status, passes] of [
        [503, ({ enabled }) => enabled],
        [404, providerOf],
        [400, (each) => allows(providerOf(each), given)],
        [409, ({ metainfo, routers }) => metainfo === '' || routers < Number(metainfo)],
      ]) {
        fit = fit.filter(passes);
        if (fit.length === 0) return void expect(choose).toThrow(refusal(status));
      }
      const choice = choose();
      const fewest = Math.min(...fit.map(({ routers }) => routers));
      expect(choice.profile).toBe(fit.find(({ routers }) => routers === fewest));
      expect(choice.provider).toBe(providerOf(choice.profile));
      for (const name of FLAGS) {
        const possible = VALUES[choice.provider.driver[name]];
        expect(choice[name]).toBe(possible.length === 1 ? possible[0] : (given[name] ?? defaults[name]));
      }
      expect(removedIn(choice.explanation)).toBe(profiles.length - fit.length);
    },
  );
  fc.assert(property, RUNS);
});

it('WEAK in Neutron: refuses a flavor of another service type', () => {
  expect(() => chooseByFlavor([], flavorOf([], { serviceType: 'VPN' }), {}, {})).toThrow(refusal(400));
});
