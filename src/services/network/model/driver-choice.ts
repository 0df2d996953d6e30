// Which driver gets a router, and why.
import { Refusal, badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { agree, narrow, type Candidate, type Explanation, type Rejection } from '../../../scheduling/index.ts';
import { invalidInput } from './errors.ts';
import { ROUTER_SERVICE_TYPE, findProvider, type Provider, type RouterDriver } from './router-driver.ts';

const FLAGS = ['ha', 'distributed'] as const;

export type Flags = Readonly<Record<(typeof FLAGS)[number], boolean>>;

export interface FlavorProfile {
  readonly id: string;
  readonly driver: string;
  readonly metainfo: string;
  readonly enabled: boolean;
  /** How many routers have it. */
  readonly routers: number;
}

export interface RouterFlavor {
  readonly id: string;
  readonly name: string;
  readonly serviceType: string;
  readonly enabled: boolean;
  readonly profiles: readonly FlavorProfile[];
}

export interface DriverChoice extends Flags {
  readonly provider: Provider;
  readonly profile: FlavorProfile | undefined;
  readonly explanation: Explanation;
}

/** The first of the given flags that the driver cannot have. */
export const clashOf = (driver: RouterDriver, given: Partial<Flags>): keyof Flags | undefined =>
  FLAGS.find((name) => {
    const support = driver[name] ?? 'unsupported';
    return given[name] !== undefined && support !== 'optional' && given[name] !== (support === 'mandatory');
  });

export const flagClash = (provider: Provider, name: keyof Flags, given: Partial<Flags>): Refusal =>
  invalidInput(`provider ${provider.name} does not support ${name}=${String(given[name])}`);

/** An omitted flag follows the driver, and the configuration only where the driver does not mind. */
function completed(driver: RouterDriver, given: Partial<Flags>, defaults: Flags): Flags {
  const valueOf = (name: keyof Flags) =>
    given[name] ?? (driver[name] === 'optional' ? defaults[name] : driver[name] === 'mandatory');
  return { ha: valueOf('ha'), distributed: valueOf('distributed') };
}

const ownerNote = ({ name }: Provider, { ha, distributed }: Flags): string =>
  `Provider ${name} owns the router, with ha=${String(ha)} and distributed=${String(distributed)}.`;

const flagRejection = (name: keyof Flags, value: boolean | undefined, isGiven: boolean): Rejection => ({
  code: 'flag-unsupported',
  reason: `do not support ${name}=${String(value)}`,
  source: isGiven ? 'request' : 'operator',
  origin: isGiven ? undefined : `option ${name === 'ha' ? 'l3_ha' : 'router_distributed'}`,
});

const NEEDS_FLAVOR: Rejection = { code: 'needs-flavor', reason: 'are only for a flavor', source: 'operator' };

/** For a router without a flavor: the default provider if it fits, or else the first standard one that does. */
export function chooseByFlags(providers: readonly Provider[], given: Partial<Flags>, defaults: Flags): DriverChoice {
  const flags = { ha: given.ha ?? defaults.ha, distributed: given.distributed ?? defaults.distributed };
  const candidates = providers.map((provider) => ({ name: provider.name, simulated: false, provider }));
  function check({ provider }: (typeof candidates)[number]): Rejection | undefined {
    if (!provider.isDefault && !provider.isStandard) return NEEDS_FLAVOR;
    const name = clashOf(provider.driver, flags);
    return name && flagRejection(name, flags[name], given[name] !== undefined);
  }
  const { survivors, steps } = narrow([{ name: 'flags', prepare: () => check }], undefined, candidates);
  const provider = (survivors.find((each) => each.provider.isDefault) ?? survivors[0])?.provider;
  if (!provider) {
    throw invalidInput(`no provider supports ha=${String(flags.ha)} with distributed=${String(flags.distributed)}`);
  }
  const rank = provider.isDefault ? 'the default provider' : 'the first provider';
  const explanation = {
    candidate_kind: 'driver',
    candidates: candidates.length,
    steps,
    chosen: { name: provider.name, label: provider.name, simulated: false },
    because: `the router has no flavor, and this is ${rank} that supports its flags`,
    notes: [ownerNote(provider, flags)],
  };
  return { ...flags, provider, profile: undefined, explanation };
}

interface Offer extends Candidate {
  readonly profile: FlavorProfile;
  readonly provider: Provider | undefined;
}

interface Hurdle extends Pick<Refusal, 'status'> {
  /** Of the refusal, when this removes the flavor's last profile. */
  readonly type: string;
  readonly check: (offer: Offer) => Rejection | undefined;
}

const unless = (passes: boolean, code: string, reason: string): Rejection | undefined =>
  passes ? undefined : { code, reason, source: 'operator' };

function checkRoom({ provider, profile }: Offer): Rejection | undefined {
  try {
    return unless(
      profile.routers < (provider?.driver.capacity?.(profile.metainfo) ?? Infinity),
      'profile-full',
      'are full',
    );
  } catch {
    // The provider may have had another driver when the profile was written.
    return unless(false, 'metainfo-unreadable', 'have metainfo that the driver cannot read');
  }
}

const hurdles = (given: Partial<Flags>): Hurdle[] => [
  {
    status: 503,
    type: 'ServiceProfileDisabled',
    check: ({ profile }) => unless(profile.enabled, 'profile-disabled', 'are disabled'),
  },
  {
    status: 404,
    type: 'ServiceProfileDriverNotFound',
    check: ({ provider }) => unless(provider !== undefined, 'driver-missing', 'have no driver that is loaded'),
  },
  {
    status: 400,
    type: 'InvalidInput',
    check({ provider }) {
      const name = provider && clashOf(provider.driver, given);
      return name && { ...flagRejection(name, given[name], true), origin: `provider ${provider.name}` };
    },
  },
  {
    status: 409,
    type: 'ServiceProfileFull',
    check: checkRoom,
  },
];

function checkFlavor({ id, enabled, serviceType, profiles }: RouterFlavor): void {
  if (serviceType !== ROUTER_SERVICE_TYPE) throw badRequest(`Flavor ${id} is not for routers.`, 'InvalidInput');
  if (!enabled) throw new Refusal(503, `Flavor ${id} is not enabled.`, 'FlavorDisabled');
  if (profiles.length > 0) return;
  throw new Refusal(404, `Flavor ${id} has no service profile.`, 'FlavorServiceProfileBindingNotFound');
}

/** Of the flavor's profiles that can take the router, the one with the fewest. A tie goes to the first bound. */
export function chooseByFlavor(
  providers: readonly Provider[],
  flavor: RouterFlavor,
  given: Partial<Flags>,
  defaults: Flags,
): DriverChoice {
  checkFlavor(flavor);
  const offers = flavor.profiles.map((profile): Offer => {
    const provider = findProvider(providers, profile.driver);
    return { name: `${provider?.name ?? 'no driver'} (profile ${profile.id})`, simulated: false, profile, provider };
  });
  let last: Hurdle | undefined;
  const filters = hurdles(given).map((hurdle) => ({ name: hurdle.type, prepare: () => (last = hurdle).check }));
  const { survivors, steps } = narrow(filters, undefined, offers);
  const [best] = survivors.toSorted((a, b) => a.profile.routers - b.profile.routers);
  if (!best?.provider) {
    const causes = steps.map(({ removed, reason, origin }) => {
      const subject = offers.length === 1 ? 'its service profile' : `${removed} of its service profiles`;
      return `${subject} ${agree(reason, removed)}${origin === undefined ? '' : ` (${origin})`}`;
    });
    const message = `Flavor ${flavor.id} cannot take the router: ${causes.join('; ')}.`;
    throw new Refusal(last?.status ?? 409, message, last?.type);
  }
  const { provider, profile } = best;
  const flags = completed(provider.driver, given, defaults);
  const label = `flavor ${clip(flavor.name) || flavor.id}`;
  const explanation = {
    candidate_kind: 'driver',
    candidates: offers.length,
    steps,
    chosen: { name: best.name, label: provider.name, simulated: false },
    because:
      survivors.length === 1
        ? `the only service profile of ${label} that can take the router`
        : `of the ${survivors.length} service profiles of ${label} that can take the router, it had the fewest`,
    notes: [ownerNote(provider, flags)],
  };
  return { ...flags, provider, profile, explanation };
}
