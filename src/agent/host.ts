// A real host's life as a member of a cloud: joining, and then taking orders.
import { join } from 'node:path';
import type { Clock } from '../base/clock.ts';
import { OperatorError, isRefusal } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import type { AgentReport } from '../protocol/host-report.ts';
import { AGENT_PATHS, membership, type Membership } from '../protocol/wire.ts';
import { Agent } from './agent.ts';
import { ControlPlane } from './control-plane.ts';
import type { Drivers, ImageAccess } from './driver.ts';
import { newCredential, readIdentity, writeIdentity, type Identity } from './identity.ts';
import { Journal } from './journal.ts';
import { runLink } from './link.ts';

const CHECK_MS = 5_000;
const LEDGER = 'ledger';

export interface HostSettings {
  /** It exists, and no other agent is using it. */
  readonly directory: string;
  /** Of Berth's own API. */
  readonly url: string;
  readonly name: string;
  /** The authorities to trust, in PEM, and the path that they came from, which the next start may need. */
  readonly ca?: string | undefined;
  readonly cacert?: string | undefined;
  /** Called only if the control plane does not know this host. */
  readonly joinToken: () => Promise<string>;
  readonly openDrivers: (images: ImageAccess) => Promise<{ drivers: Drivers; report: AgentReport }>;
  /** Called before any order is taken. Throwing ends the agent. */
  readonly onMember: (host: Membership, report: AgentReport) => void;
  readonly checkMs?: number;
  readonly clock: Clock;
  readonly log: Log;
}

function identityFor({ directory, url, cacert, name }: HostSettings): Identity {
  const stored = readIdentity(directory);
  if (stored?.joined && stored.name !== name) {
    throw new OperatorError(`${directory} belongs to host ${stored.name}. Give host ${name} another --state-dir.`);
  }
  return { url, cacert, name, credential: stored?.credential ?? newCredential(), joined: stored?.joined ?? false };
}

/** Runs until `stop` aborts. Rejects with an `OperatorError` if the cloud will not have this host. */
export async function runHost(settings: HostSettings, stop: AbortSignal): Promise<void> {
  const { directory, url, name, ca, checkMs = CHECK_MS, clock, log } = settings;
  const identity = identityFor(settings);
  const { credential } = identity;
  const journal = new Journal(join(directory, 'ledger.jsonl'), { durable: true });
  const plane = new ControlPlane({ url, credential, ca, clock, log });
  const send = (path: string, message: object): Promise<Membership> =>
    plane.persist(() => plane.call(path, message, membership, stop), stop);

  async function enrol(report: AgentReport): Promise<Membership> {
    try {
      return await send(AGENT_PATHS.report, { report });
    } catch (error) {
      if (!isRefusal(error, 401)) throw error;
    }
    const token = await settings.joinToken();
    // Stored first: if the reply is lost, the next start finds that it has joined.
    writeIdentity(directory, identity);
    const host = await send(AGENT_PATHS.join, { token, credential, name, report });
    // The fences of an earlier membership mean nothing in this one.
    journal.clear(LEDGER);
    return host;
  }

  try {
    const { drivers, report } = await settings.openDrivers({
      fetchImage: (id, signal) => plane.image(id, signal),
      storeImage: (id, data, signal) => plane.storeImage(id, data, signal),
    });
    const host = await enrol(report).catch((error: unknown) => {
      throw isRefusal(error) ? new OperatorError(`${url} refused this host. ${error.message}`) : error;
    });
    writeIdentity(directory, { ...identity, name: host.name, joined: true });
    settings.onMember(host, report);
    await runLink({ agent: new Agent(drivers, journal.section(LEDGER), clock), plane, checkMs, clock, log }, stop);
  } catch (error) {
    if (!stop.aborted) throw error;
  } finally {
    await plane.close();
    journal.close();
  }
}
