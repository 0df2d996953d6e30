import type { RouterState } from './router.ts';

export const ROUTER_SERVICE_TYPE = 'L3_ROUTER_NAT';

export const SUPPORTS = ['unsupported', 'optional', 'mandatory'] as const;
export type Support = (typeof SUPPORTS)[number];

/** One of the two is absent when the router comes to the driver or leaves it, by a move or by creation and deletion. */
export interface RouterChange {
  readonly before: RouterState | undefined;
  readonly after: RouterState | undefined;
}

/** A driver's own records of one router. They commit with the change, and go when the router leaves the driver. */
export interface DriverRecords {
  set(name: string, value: string): Promise<void>;
  delete(name: string): Promise<void>;
  /** The values that this provider's other routers hold under `name`, as when handing out VRF numbers. */
  taken(name: string): Promise<string[]>;
}

/** A live, enabled host that can carry the router. */
export interface Gateway {
  readonly name: string;
  readonly simulated: boolean;
  readonly zones: readonly string[];
  /** How many routers it has. */
  readonly routers: number;
}

export interface GatewayRequest {
  readonly router: RouterState;
  /** Those that the router has already. It keeps them. */
  readonly present: readonly Gateway[];
  readonly candidates: readonly Gateway[];
  /** From 0 to 1, and repeatable from the seed in the explanation. */
  readonly random: () => number;
}

export interface GatewayChoice {
  /** The candidates to add, the preferred one first. */
  readonly hosts: readonly Gateway[];
  /** Follows the hosts in the explanation: `the least loaded`. Tenants read it. */
  readonly reason: string;
}

/**
 * Exactly one driver owns a router, and no other hears of it. An error that has a `status` from 400 to 499 is a refusal:
 * the caller gets that status and reads its message. Only admins read any other error.
 */
export interface RouterDriver {
  /** The default of both is `unsupported`. */
  readonly ha?: Support;
  readonly distributed?: Support;
  /** Runs when a service profile is written. Any error refuses the profile, with its message. */
  checkMetainfo?(metainfo: string): void;
  /** The most routers that a profile with this metainfo may have. */
  capacity?(metainfo: string): number | undefined;
  /**
   * Runs in the transaction of each change that a user asks of the router. Any error vetoes the change, with its
   * message. It may await nothing but `records`, and may run more than once.
   */
  precommit?(change: RouterChange, records: DriverRecords): void | Promise<void>;
  /** A driver that has this puts its routers on gateway hosts, and they appear in the agents' API. */
  pickGateways?(request: GatewayRequest): GatewayChoice;
  /**
   * Makes the driver's own backend match, and is tried again until it has. Safe to repeat. A driver without `apply`
   * and `remove` has its routers carried by the cloud's own data plane.
   */
  apply?(router: RouterState, signal: AbortSignal): Promise<void>;
  /** Succeeds if the backend has no such router. */
  remove?(routerId: string, signal: AbortSignal): Promise<void>;
}

export interface Provider {
  /** In lower case. */
  readonly name: string;
  /** As in `service_provider` and in profiles. */
  readonly driverString: string;
  readonly isDefault: boolean;
  /** Whether it is one of the four built-in kinds, or displaces one. Only these and the default take flavorless routers. */
  readonly isStandard: boolean;
  readonly driver: RouterDriver;
}

/** What a service profile's `driver` names. */
export const findProvider = (providers: readonly Provider[], driver: string): Provider | undefined =>
  providers.find(({ driverString }) => driverString === driver) ??
  providers.find(({ name }) => name === driver.toLowerCase());
