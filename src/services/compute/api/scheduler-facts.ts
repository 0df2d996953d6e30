// What the scheduler goes by and the OpenStack APIs do not show, so that a snapshot can rehearse it exactly.
import { route, type CallerRequest, type Route, type RuleTable } from '../../../http/index.ts';
import type { MappingRow } from '../db/mapping-table.ts';
import { mappingsAfter, specOf } from '../db/mappings.ts';
import { isBareMetal } from '../model/bare-metal.ts';
import type { ComputeHost } from '../model/host.ts';
import { schedulerOptions, type SchedulerSettings } from '../scheduler/options.ts';
import { MAX_PAGE } from './links.ts';
import type { Needs } from './servers/dependencies.ts';

const RULE = 'berth:scheduler:show';

export const schedulerFactRules: RuleTable = { [RULE]: 'rule:context_is_admin' };

type Value = string | number | boolean | readonly string[] | undefined;

/** Parsing each text gives its value again. */
function optionTexts(settings: Readonly<Record<keyof SchedulerSettings, Readonly<Record<string, Value>>>>) {
  const textsOf = (section: keyof SchedulerSettings) =>
    Object.fromEntries(
      Object.keys(schedulerOptions[section]).map((name) => [name, String(settings[section][name] ?? '')]),
    );
  const sections = Object.keys(schedulerOptions) as (keyof SchedulerSettings)[];
  return Object.fromEntries(sections.map((section) => [section, textsOf(section)]));
}

const hostView = ({ name, cell, simulated, report, failedBuilds, ioOps }: ComputeHost) => ({
  name,
  cell,
  simulated,
  hypervisor: report.hypervisor,
  capabilities: report.capabilities,
  image_formats: report.imageFormats,
  plugs_guests: report.plugsGuests ?? false,
  failed_builds: failedBuilds,
  io_ops: ioOps,
});

function serverView(mapping: MappingRow, hasRealPorts: boolean) {
  const { zone, hints, image, flavor } = specOf(mapping);
  return {
    id: mapping.id,
    zone: zone ?? null,
    hints,
    image: {
      disk_format: image.diskFormat,
      min_ram_mb: image.minRamMb ?? 0,
      min_disk_gb: image.minDiskGb ?? 0,
      properties: image.properties,
    },
    needs_plugging: hasRealPorts && !isBareMetal(flavor),
    other_host: mapping.other_host,
  };
}

/** A page starts after its marker, which need not exist any more. */
const pageOf = ({ query }: CallerRequest) => ({
  marker: query.text('marker') ?? '',
  limit: Math.min(query.integer('limit', 1) ?? MAX_PAGE, MAX_PAGE),
});

/** Below `/berth`. */
export function schedulerFactRoutes(
  deps: Needs<'db' | 'hosts' | 'networks'> & { settings: SchedulerSettings },
): Route[] {
  const { db, hosts, networks, settings } = deps;
  return [
    route({
      method: 'GET',
      path: '/v1/scheduler',
      summary: "The scheduler's options",
      policy: RULE,
      query: [],
      handle: () => ({ scheduler: { options: optionTexts(settings), real_networks: networks.isReal } }),
    }),
    route({
      method: 'GET',
      path: '/v1/scheduler/hosts',
      summary: 'A page of hosts, as the scheduler sees them',
      policy: RULE,
      query: ['limit', 'marker'],
      async handle(request) {
        const { marker, limit } = pageOf(request);
        await hosts.catchUp();
        const later = hosts.all().filter(({ name }) => name > marker);
        later.sort((a, b) => (a.name < b.name ? -1 : 1));
        return { hosts: later.slice(0, limit).map(hostView) };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/scheduler/servers',
      summary: 'A page of servers, with what each asked of the scheduler',
      policy: RULE,
      query: ['limit', 'marker'],
      handle(request) {
        const { marker, limit } = pageOf(request);
        return db.read(async (tx) => {
          const page = await mappingsAfter(tx, marker, limit);
          const ids = page.map(({ id }) => id);
          const ports = networks.isReal ? await networks.portsOf(tx, ids) : [];
          const plugged = new Set(ports.map(({ deviceId }) => deviceId));
          return { servers: page.map((mapping) => serverView(mapping, plugged.has(mapping.id))) };
        });
      },
    }),
  ];
}
