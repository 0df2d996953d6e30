// Where the servers of one request would go.
import { groupBy } from '../../base/collections.ts';
import { plural } from '../../base/text.ts';
import { DEVICE_PROPERTIES } from '../../protocol/device-models.ts';
import { refusalMessage, type Explanation } from '../../scheduling/index.ts';
import type { ComputeHost, HostRequest, RequestSpec, Situation } from '../../services/compute/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import type { Landing } from './answer.ts';
import { readOrRefuse } from './requests.ts';

const byName = new Intl.Collator('en', { numeric: true });

const NO_PORT_PLAN = "The nodes' NICs are not checked against any networks. berth rules plan does that.";

/** Without the prefilters, the scheduler may choose a host whose driver then refuses the image. */
function lateRefusals({ spec: { image }, devices }: HostRequest, chosen: readonly ComputeHost[]): string[] {
  const needs = devices.map(({ property, value, written }) => ({
    what: written,
    option: 'image_metadata_prefilter',
    isMetBy: ({ report }: ComputeHost) => report.capabilities[DEVICE_PROPERTIES[property]].includes(value),
  }));
  if (image.id !== '') {
    needs.push({
      what: `the format ${image.diskFormat}`,
      option: 'query_placement_for_image_type_support',
      isMetBy: ({ report }) => report.imageFormats.includes(image.diskFormat),
    });
  }
  return needs.flatMap(({ what, option, isMetBy }) => {
    const count = chosen.filter((host) => !isMetBy(host)).length;
    const fate = `${plural(count, 'build')} would fail at first, on a host that does not offer ${what}`;
    return count > 0 ? `${fate}. [scheduler] ${option} avoids such hosts.` : [];
  });
}

/** Decides for each server in turn, with the earlier ones under way, as for one request to the API. */
export function landingOf(rehearsal: Rehearsal, spec: RequestSpec, requested: number, isNova: boolean): Landing {
  const request = readOrRefuse(rehearsal, spec);
  if (typeof request === 'string') return { requested, placed: 0, hosts: [], reason: request, warnings: [] };

  const chosen: ComputeHost[] = [];
  let explanation: Explanation | undefined;
  let reason: string | undefined;
  rehearsal.attempt(() => {
    let offered: Situation['offered'];
    while (chosen.length < requested) {
      const fitted = chosen.length;
      const outcome = rehearsal.decide(request, fitted, { remaining: requested - fitted, offered });
      if (!outcome.found) {
        explanation = { ...outcome.explanation, batch: requested > 1 ? { requested, fitted } : undefined };
        reason = refusalMessage(explanation);
        return;
      }
      explanation ??= outcome.explanation;
      // Nova asks Placement once for the whole request. Berth weighs only the hosts that still have room.
      if (isNova) offered ??= outcome.found.offered;
      const { host, allocations } = outcome.found;
      const id = `what-if ${fitted}`;
      rehearsal.add({ id, name: id, status: 'BUILD', underWay: true, host: host.name, spec, allocations });
      chosen.push(host);
    }
  });
  const hosts = [...groupBy(chosen, (host) => host)]
    .map(([{ name, zone, cell, simulated }, { length: count }]) => ({ name, zone, cell, simulated, count }))
    .sort((a, b) => b.count - a.count || byName.compare(a.name, b.name));
  const warnings = request.isForNode && chosen.length > 0 ? [NO_PORT_PLAN] : lateRefusals(request, chosen);
  return { requested, placed: chosen.length, hosts, reason, explanation, warnings };
}
