// The link between a router and its one driver, and the calls that go along it.
import { Refusal, isRefusal, messageOf, unavailable } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import type { Explanation } from '../../../scheduling/index.ts';
import { flag, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { DATA_PLANE, providerLane } from '../db/marks.ts';
import type { RouterLink, RouterRow } from '../db/router-tables.ts';
import { recordsOf, routerFlavor } from '../db/routers.ts';
import { chooseByFlags, chooseByFlavor, type Flags } from '../model/driver-choice.ts';
import type { Provider, RouterChange } from '../model/router-driver.ts';
import type { RoutingWorld } from './world.ts';

/** Nothing once the provider has been taken out of the configuration. */
export const providerOf = ({ providers }: RoutingWorld, { provider }: RouterLink): Provider | undefined =>
  providers.find(({ name }) => name === provider);

export function requireProvider(world: RoutingWorld, row: RouterRow): Provider {
  const provider = providerOf(world, row);
  if (provider) return provider;
  throw unavailable(
    `Router ${row.id} belongs to provider ${row.provider}, which is not loaded. It can only be moved or taken apart.`,
  );
}

/** The part of a link that follows from the provider alone. */
export const providerColumns = ({ name, driver }: Provider) => ({
  provider: name,
  lane: driver.apply ? providerLane(name) : DATA_PLANE,
  uses_gateways: flag(driver.pickGateways !== undefined),
});

export interface ChosenLink {
  readonly link: RouterLink;
  /** Absent when the router keeps its driver and its profile. */
  readonly explanation?: Explanation;
}

/** `present` is the link of a router that is to move. */
export async function chooseLink(
  { providers, settings }: RoutingWorld,
  tx: ReadTx,
  flavorId: string | null,
  given: Partial<Flags>,
  present?: RouterLink,
): Promise<ChosenLink> {
  // A router that moves to a flavor keeps each flag that its new driver does not mind.
  const defaults =
    present && flavorId !== null
      ? { ha: present.ha === 1, distributed: present.distributed === 1 }
      : { ha: settings.l3_ha, distributed: settings.router_distributed };
  const { provider, profile, ha, distributed, explanation } =
    flavorId === null
      ? chooseByFlags(providers, given, defaults)
      : chooseByFlavor(providers, await routerFlavor(tx, flavorId, present?.profile_id ?? null), given, defaults);
  const link = {
    ...providerColumns(provider),
    flavor_id: flavorId,
    ha: flag(ha),
    distributed: flag(distributed),
    profile_id: profile?.id ?? null,
    metainfo: profile?.metainfo ?? '',
  };
  return { link, explanation };
}

/** The status of an error by which a driver declines, in words that the router's owner may read. */
export function refusalStatusOf(error: unknown): number | undefined {
  const status = error instanceof Error && 'status' in error ? error.status : undefined;
  return typeof status === 'number' && Number.isInteger(status) && status >= 400 && status < 500 ? status : undefined;
}

/** Tells the router's own driver of a change, inside its transaction. Throws the driver's veto as a refusal. */
export async function precommit(tx: WriteTx, provider: Provider, routerId: string, change: RouterChange) {
  try {
    await provider.driver.precommit?.(change, recordsOf(tx, { id: routerId, provider: provider.name }));
  } catch (error) {
    if (isRefusal(error, 503)) throw error;
    const message = `Provider ${provider.name} refused the change: ${clip(messageOf(error), 500)}`;
    throw new Refusal(refusalStatusOf(error) ?? 409, message, 'RouterDriverVeto');
  }
}
