import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { loadConfiguration } from '../../src/app/config/index.ts';
import { startActiveIqStandIn } from '../../src/app/demo/active-iq-stand-in.ts';
import { namedUuid } from '../../src/base/ids.ts';
import { consult } from '../../src/scheduling/index.ts';
import { activeIqOptions, startActiveIq } from '../../src/services/share/active-iq/index.ts';
import { manualClock } from './clock.ts';
import { testLog } from './log.ts';
import { afterwards, scratchDirectory } from './scope.ts';

export const PASSWORD = 'pä"ss w0rd';

const uuidOf = (name) => namedUuid('00000000-0000-4000-8000-000000000000', name);

export const LEVELS = { 'Gold & fast|*?': uuidOf('gold'), Value: uuidOf('value') };

export const anAggregate = (name, score, cluster = 'east') => ({
  name,
  score,
  uuid: uuidOf(`${cluster}/${name}`),
  cluster: { name: cluster, uuid: uuidOf(cluster) },
});

export const keyOf = ({ cluster, uuid }) => `${cluster.uuid}:type=aggregate,uuid=${uuid}`;

/** What a NetApp pool on these aggregates reports, without their UUIDs. */
export const byName = (...members) => ({
  vendor_name: 'NetApp',
  netapp_flexgroup: members.length > 1,
  netapp_cluster_name: members[0].cluster.name,
  netapp_aggregate: members.map(({ name }) => name).join(' '),
});

export const byUuid = (...members) => ({
  ...byName(...members),
  netapp_cluster_uuid: members[0].cluster.uuid,
  netapp_aggregate_uuid: members.map(({ uuid }) => uuid).join(' '),
});

/** Ways for the stand-in to misbehave. */
export const hang = () => undefined;
export const replyWith =
  (body, status = 200, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

/** The stand-in, with a record of its calls. Set `fault` to a function of the response to make it misbehave. */
export async function serveActiveIq(aggregates, plan = {}) {
  const server = { calls: [], fault: undefined };
  const { port, stop } = await startActiveIqStandIn({
    username: 'berth',
    password: PASSWORD,
    aggregates,
    levels: LEVELS,
    intercept(call, response) {
      server.calls.push(call);
      server.fault?.(response, call);
      return server.fault !== undefined;
    },
    ...plan,
  });
  afterwards(stop);
  const login = { aiq_hostname: '127.0.0.1', aiq_port: port, aiq_username: 'berth', aiq_password: PASSWORD };
  const config = (options = {}) =>
    sectionOf({ ...login, ...(!plan.tls && { aiq_transport_type: 'http' }), ...options });
  return Object.assign(server, { port, stop, config });
}

export const sectionOf = (options) =>
  Object.entries(options).reduce((text, [name, value]) => `${text}${name} = ${value}\n`, '[netapp_active_iq]\n');

/** The weigher alone, consulted as the scheduler does it, on a clock that the test moves. */
export function startWeigher(config) {
  const file = join(scratchDirectory(), 'berth.conf');
  writeFileSync(file, config);
  const { settings } = loadConfiguration(activeIqOptions, { files: [file] });
  const [clock, log, metrics] = [manualClock(), testLog(), new Registry()];
  const { weigher, deadlineMs, breaker, stop } = startActiveIq({ settings, clock, log, metrics });
  afterwards(stop);
  return {
    clock,
    log,
    breaker,
    /** Takes each pool's capabilities. Gives their raw weights, or why the weigher was skipped. */
    async weigh(reports, extraSpecs = {}) {
      const pools = reports.map((capabilities, at) => ({ name: `filer@ontap#pool${at}`, capabilities }));
      const request = { id: 'share', sizeGb: 10, extraSpecs };
      const answer = await consult(weigher, request, pools, { clock, deadlineMs });
      const raw = new Float64Array(pools.length);
      try {
        answer.prepare(request)(pools, raw);
        return [...raw];
      } catch (error) {
        return error.message;
      }
    },
    async skips() {
      const { values } = await metrics.getSingleMetric('berth_active_iq_skipped_total').get();
      return Object.fromEntries(
        values.filter(({ value }) => value > 0).map(({ labels, value }) => [labels.reason, value]),
      );
    },
  };
}
