import type { Clock } from '../../../base/clock.ts';
import { badRequest } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { clip } from '../../../base/text.ts';
import type { Database } from '../../../store/index.ts';
import type { Node } from '../model/node.ts';
import { openFakeHardware } from './fake-hardware.ts';
import type { HardwareDriver } from './hardware.ts';
import { ipmiDriver } from './ipmi/driver.ts';
import type { DriverSettings } from './options.ts';
import type { Switches } from './switch.ts';
import { openSwitches } from './switches.ts';

export * from './hardware.ts';
export { driverOptions, type DriverSettings } from './options.ts';
export type { Bond, Circuit, Switches } from './switch.ts';

export interface Drivers {
  /** By the name that a node's `driver` holds. */
  readonly hardware: ReadonlyMap<string, HardwareDriver>;
  /** Refuses a driver that does not exist. */
  hardwareOf(node: Pick<Node, 'driver'>): HardwareDriver;
  /** Sends each link to its switch. With no switch configured it does nothing. */
  readonly switches: Switches;
}

export interface DriverDependencies {
  readonly settings: DriverSettings;
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
}

export async function openDrivers(deps: DriverDependencies): Promise<Drivers> {
  const hardware = new Map([
    ['fake-hardware', await openFakeHardware(deps)],
    ['ipmi', ipmiDriver(deps)],
  ]);
  return {
    hardware,
    hardwareOf({ driver }) {
      const found = hardware.get(driver);
      if (found) return found;
      throw badRequest(`There is no driver ${clip(driver)}. Choose one of ${[...hardware.keys()].join(', ')}.`);
    },
    switches: openSwitches(deps.settings['switch:NAME'], deps.log),
  };
}
