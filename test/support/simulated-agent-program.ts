// A simulated host in a process of its own: the real agent core, over real HTTP, on the simulated hypervisor.
// It prints `+ID` as it starts on an order and `-ID` as it ends, so that a test knows what a kill has cut short.
import { join } from 'node:path';
import { SimulatedHypervisor } from '../../src/agent/drivers/simulated.ts';
import { runHost } from '../../src/agent/host.ts';
import { Journal } from '../../src/agent/journal.ts';
import { simulatedHosts } from '../../src/app/simulator/hosts.ts';
import { systemClock as clock } from '../../src/base/clock.ts';
import { testLog } from './log.ts';

const { url, directory, token, group } = JSON.parse(process.argv[2]);
const [{ name, report, delayMs }] = simulatedHosts([group]);
const guests = new Journal(join(directory, 'guests.jsonl'), { durable: false }).section('guests');

function announced(id, work) {
  console.log(`+${id}`);
  return work().finally(() => console.log(`-${id}`));
}

class AnnouncingHypervisor extends SimulatedHypervisor {
  ensure(spec, signal) {
    return announced(spec.id, () => super.ensure(spec, signal));
  }

  ensureGone(id, signal) {
    return announced(id, () => super.ensureGone(id, signal));
  }
}

await runHost(
  {
    url,
    directory,
    name,
    clock,
    log: testLog(),
    joinToken: () => Promise.resolve(token),
    openDrivers(images) {
      const guest = new AnnouncingHypervisor({ ...images, report, delayMs, guests, clock });
      return Promise.resolve({ drivers: { guest }, report });
    },
    onMember: () => console.log('ready'),
  },
  new AbortController().signal,
);
