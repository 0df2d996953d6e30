// What a scheduler plug-in needs. docs/scheduling.md has an example.
export type {
  AsyncHostWeigher,
  Flavor,
  HostFilter,
  HostState,
  HostWeigher,
  RequestSpec,
  SchedulerPlugin,
} from './services/compute/index.ts';

// What a router driver needs. docs/router-drivers.md has an example.
export type {
  DriverRecords,
  ExtraRoute,
  Gateway,
  GatewayChoice,
  GatewayRequest,
  RouterAddress,
  RouterChange,
  RouterDriver,
  RouterFloatingIp,
  RouterHost,
  RouterPort,
  RouterState,
  Support,
} from './services/network/index.ts';
