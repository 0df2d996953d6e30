import { join } from 'node:path';
import { SimulatedHypervisor } from '../../../src/agent/drivers/simulated.ts';
import { runHost } from '../../../src/agent/host.ts';
import { Journal } from '../../../src/agent/journal.ts';
import { simulatedHosts } from '../../../src/app/simulator/hosts.ts';
import { systemClock as clock } from '../../../src/base/clock.ts';
import { ok } from '../../support/client.ts';
import { hostGroup } from '../../support/cloud.ts';
import { testLog } from '../../support/log.ts';
import { afterwards, scratchDirectory } from '../../support/scope.ts';

/** A host with the real agent and a simulated hypervisor. Like a real one, it is no part of a backup. */
export function outsideHost(name) {
  const directory = scratchDirectory();
  const machine = new Journal(join(directory, 'machine'), { durable: false });
  afterwards(() => machine.close());
  const [{ report }] = simulatedHosts([hostGroup()]);
  const guests = machine.section('guests');
  const openDrivers = async (images) => ({
    drivers: { guest: new SimulatedHypervisor({ ...images, report, delayMs: 0, guests, clock }) },
    report,
  });
  const host = { guests, joins: 0 };

  host.connect = ({ url, admin }) =>
    new Promise((onMember, reject) => {
      async function joinToken() {
        host.joins++;
        return (await ok(admin.berth.post('/join-tokens', { join_token: {} }))).join_token.token;
      }
      const stop = new AbortController();
      const settings = {
        directory,
        url: `${url}/berth`,
        name,
        joinToken,
        openDrivers,
        onMember,
        clock,
        log: testLog(),
      };
      const ended = runHost(settings, stop.signal).catch(reject);
      host.disconnect = () => (stop.abort(), ended);
      afterwards(host.disconnect);
    });
  return host;
}
