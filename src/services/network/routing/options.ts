import { OperatorError } from '../../../base/errors.ts';
import { option, type Option, type OptionTable, type Settings } from '../../../base/options.ts';
import { didYouMean } from '../../../base/text.ts';
import type { Strategy } from '../model/built-in-driver.ts';

const SCHEDULER_MODULE = 'neutron.scheduler.l3_agent_scheduler.';

export const STRATEGIES = {
  LeastRoutersScheduler: 'least-routers',
  ChanceScheduler: 'random',
  AZLeastRoutersScheduler: 'zones',
} as const satisfies Record<string, Strategy>;

const SCHEDULERS = Object.keys(STRATEGIES) as (keyof typeof STRATEGIES)[];

const scheduler: Option<keyof typeof STRATEGIES> = {
  type: `one of ${SCHEDULERS.join(', ')}`,
  default: 'LeastRoutersScheduler',
  help: `How the built-in drivers pick gateway hosts. The name may start with ${SCHEDULER_MODULE}`,
  parse(text) {
    const name = text.startsWith(SCHEDULER_MODULE) ? text.slice(SCHEDULER_MODULE.length) : text;
    const known = SCHEDULERS.find((each) => each === name);
    if (known) return known;
    throw new OperatorError(`expected one of ${SCHEDULERS.join(', ')}.${didYouMean(name, SCHEDULERS)}`);
  },
};

export const MAX_ROUTES = 1000;

export const routerOptions = {
  DEFAULT: {
    l3_ha: option.boolean(false, 'Whether a router is highly available when neither its request nor its driver says.'),
    router_distributed: option.boolean(
      false,
      'Whether a router is distributed when neither its request nor its driver says.',
    ),
    enable_snat_by_default: option.boolean(true, 'Whether an external gateway translates addresses unless told.'),
    max_routes: option.integer(30, 'The most extra routes that a router may have.', { min: 0, max: MAX_ROUTES }),
    router_scheduler_driver: scheduler,
    max_l3_agents_per_router: option.integer(3, 'How many gateway hosts a highly available router gets; 0 for all.', {
      min: 0,
    }),
    router_auto_schedule: option.boolean(true, 'Whether routers that lack gateway hosts take those that turn up.'),
    allow_automatic_l3agent_failover: option.boolean(false, 'Whether routers leave a gateway host that is down.'),
    default_availability_zones: option.list([], 'The zones for the gateway hosts of a router that names none.'),
    router_driver_timeout: option.integer(60, "Seconds that a router driver's own backend gets for one change.", {
      min: 1,
      max: 3600,
    }),
  },
} satisfies OptionTable;

export type RouterSettings = Settings<typeof routerOptions>['DEFAULT'] & { readonly base_mac: string };

export const mostGateways = ({ max_l3_agents_per_router: most }: Pick<RouterSettings, 'max_l3_agents_per_router'>) =>
  most === 0 ? Infinity : most;
