// A cloud for another project's tests. docs/install.md has an example.
export {
  startCloud,
  type Cloud,
  type CloudOptions,
  type Config,
  type Credentials,
  type Fleet,
} from './app/embedded.ts';
export type { HostGroup } from './app/simulator/hosts.ts';
export type { PoolGroup } from './app/simulator/pools.ts';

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
