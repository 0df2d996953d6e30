import { migrate } from '../../store/index.ts';
import { networkApi } from './api/network-api.ts';
import { routerOverviewRoutes } from './api/router-overview.ts';
import { portAttacher } from './attach.ts';
import { addressingOf } from './db/addressing.ts';
import { adoptNetworks } from './db/adoption.ts';
import { audit } from './db/audit.ts';
import {
  activateBindings,
  addBindings,
  dropInactiveBindings,
  inactiveBindings,
  portProviders,
  setPortProviders,
} from './db/bindings.ts';
import { demandChanger } from './db/demands.ts';
import { attachedPorts, bindPorts, portsOf, releasePorts } from './db/device-ports.ts';
import { networkFacts } from './db/facts.ts';
import { usableNetworkIds } from './db/networks.ts';
import { networkSchema } from './db/tables.ts';
import { securityGroups } from './device-groups.ts';
import type { DemandListener, Networks } from './networks.ts';
import { defaultLimits } from './options.ts';
import { machinePorts } from './plug.ts';
import { startRouting, type RoutingDeps } from './routing/index.ts';

export { networkSchema };
export type { GatewayHostView, RouterOverview } from './api/router-overview.ts';
export type { CopiedNetwork } from './db/adoption.ts';
export { MAX_GROUPS_PER_PORT } from './db/port-groups.ts';
export type { NetworkFacts, Plug } from './machine-ports.ts';
export { formatAddress, parseAddress, parseCidr } from './model/address.ts';
export { BANDWIDTH_CLASSES, DIRECTIONS, carrierTraits } from './model/bandwidth.ts';
export { canonicalMac } from './model/mac.ts';
export type {
  DriverRecords,
  Gateway,
  GatewayChoice,
  GatewayRequest,
  RouterChange,
  RouterDriver,
  Support,
} from './model/router-driver.ts';
export type {
  ExtraRoute,
  RouterAddress,
  RouterFloatingIp,
  RouterHost,
  RouterPort,
  RouterState,
} from './model/router.ts';
export type {
  DemandChange,
  DemandListener,
  DevicePort,
  Networks,
  NicRequest,
  PortAddressing,
  PortDemand,
  PortProviders,
} from './networks.ts';
export { networkOptions } from './options.ts';
export { networkRules } from './rules.ts';
export type { SecurityGroup } from './security-groups.ts';

export async function startNetwork(deps: RoutingDeps): Promise<Networks> {
  const { db, settings } = deps;
  await migrate(db, networkSchema);
  const routing = await startRouting(deps);
  const quotas = defaultLimits(settings);
  let listener: DemandListener = () => Promise.resolve({});
  const changeDemands = demandChanger((tx, change) => listener(tx, change));
  return {
    api: networkApi(routing, settings.DEFAULT, quotas, changeDemands),
    berthRoutes: routerOverviewRoutes(db),
    isReal: settings.ovn.ovn_nb_connection !== undefined,
    usableNetworks: (tx, caller) => usableNetworkIds(tx, caller.projectId),
    attachPorts: portAttacher(settings.DEFAULT.base_mac, quotas),
    adoptNetworks: (tx, copies) => adoptNetworks(tx, copies, settings.DEFAULT),
    portProviders,
    setPortProviders,
    onDemandChange(given) {
      listener = given;
    },
    bindPorts,
    async addBindings(tx, deviceId, binding) {
      await addBindings(tx, deviceId, binding);
    },
    activateBindings,
    dropInactiveBindings,
    inactiveBindings,
    releasePorts,
    portsOf,
    addressingOf,
    attachedPorts,
    networkFacts,
    securityGroups,
    machinePorts: machinePorts(settings.DEFAULT.base_mac),
    audit: async () => [...(await audit(db)), ...(await routing.audit())],
  };
}
