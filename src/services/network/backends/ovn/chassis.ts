import type { FleetHost } from '../../../../fleet/index.ts';
import type { CopiedRow } from '../../../../ovsdb/index.ts';
import type { HostSighting } from '../backend.ts';

export const hostNameOf = (chassis: CopiedRow): string => chassis.text('hostname') || chassis.text('name');

const itemsOf = (text: string, separator: string): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter((item) => item !== '');

/** `fleetHost` is the real host of the same name, if Berth has one. */
export function sightingOf(chassis: CopiedRow, fleetHost: FleetHost | undefined, alive: boolean): HostSighting {
  const options = itemsOf(chassis.text('other_config', 'ovn-cms-options'), ',');
  const zones = options.flatMap((each) => itemsOf(/^availability-zones=(.*)$/.exec(each)?.[1] ?? '', ':'));
  const mappings = itemsOf(chassis.text('other_config', 'ovn-bridge-mappings'), ',');
  return {
    host: hostNameOf(chassis),
    chassis: chassis.text('name'),
    simulated: false,
    gateway: options.includes('enable-chassis-as-gw') || fleetHost?.report.gateway === true,
    zones: zones.length > 0 || fleetHost?.zone === undefined ? zones : [fleetHost.zone],
    physicalNetworks: mappings.flatMap((mapping) => itemsOf(mapping, ':').slice(0, 1)),
    alive,
  };
}
