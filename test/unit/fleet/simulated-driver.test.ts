import { join } from 'node:path';
import { beforeEach, describe } from 'vitest';
import { SimulatedHypervisor } from '../../../src/agent/drivers/simulated.ts';
import { Journal } from '../../../src/agent/journal.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { systemClock } from '../../../src/base/clock.ts';
import { aGuest } from '../../support/guests.ts';
import { hypervisorContract } from '../../support/hypervisor-contract.ts';
import { imageDepot } from '../../support/image-depot.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

describe('the simulated driver', () => {
  const [{ report }] = simulatedHosts([{ name: 'a', vcpus: 1, memory_mb: 1, disk_gb: 1 }]);
  const boots = (log) => [...log.matchAll(/^Simulated boot (\d+)/gm)].map(([, count]) => Number(count));
  let rig;

  beforeEach(() => {
    const [path, depot] = [join(scratchDirectory(), 'journal'), imageDepot()];
    function open(changes, file = path) {
      const journal = new Journal(file, { durable: false });
      afterwards(() => journal.close());
      const guests = journal.section('guests');
      return new SimulatedHypervisor({ report, delayMs: 0, guests, clock: systemClock, ...depot.access, ...changes });
    }
    const other = open({}, `${path}-other`);
    rig = { open, driver: open(), other, depot, foreignFormat: 'qcow2', aGuest, boots };
  });

  hypervisorContract(() => rig);
});
