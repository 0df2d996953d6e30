export {
  type PlacedGuest,
  HostFailure,
  type Fenced,
  type Fleet,
  type FleetHost,
  type FleetListener,
  type FleetMember,
  type FleetShareBackend,
  type Heir,
  type HostDeclaration,
  type ImageDepot,
} from './fleet.ts';
export { fleetRules, type HostSummary } from './host-routes.ts';
export { fleetSchemas, markRestored } from './restores.ts';
export { fleetOptions, startFleet, type FleetDependencies } from './start.ts';
