import type { Element } from '@xmldom/xmldom';
import { parseXml } from '../../../base/xml.ts';
import { runProgram } from '../../programs.ts';

/** libvirtd serves twenty calls at once and shares them with every other client. */
const AT_ONCE = 6;

/** From libvirt's virDomainState and virDomainShutoffReason. */
const SHUT_OFF = 5;
const REASON_UNKNOWN = 0;

export interface DomainState {
  /** Running, paused or on its way down: there is a QEMU process. */
  readonly active: boolean;
  /** It is off, and libvirt never saw it stop, as after the host has lost power. */
  readonly unexplained: boolean;
}

/** One libvirt daemon, reached through its command-line client. */
export class Virsh {
  readonly uri: string;
  readonly #queue: (() => void)[] = [];
  #running = 0;

  constructor(uri: string) {
    this.uri = uri;
  }

  async run(...args: string[]): Promise<string> {
    if (this.#running < AT_ONCE) this.#running++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      return await runProgram('virsh', ['--quiet', '--connect', this.uri, ...args]);
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#running--;
    }
  }

  async xml(...args: string[]): Promise<Element> {
    return parseXml(await this.run(...args));
  }

  /** Every domain, by name. */
  async states(): Promise<Map<string, DomainState>> {
    const stats = await this.run('domstats', '--state', '--nowait');
    const domains = stats.matchAll(/^Domain: '(.*)'\n\s+state\.state=(\d+)\n\s+state\.reason=(\d+)$/gm);
    return new Map(
      [...domains].map(([, name = '', state, reason]) => {
        const active = Number(state) !== SHUT_OFF;
        return [name, { active, unexplained: !active && Number(reason) === REASON_UNKNOWN }];
      }),
    );
  }

  /** Leaves no such domain, running or defined. */
  async remove(name: string): Promise<void> {
    // One that is started by hand meanwhile outlives its definition, so this looks again.
    for (let domain; (domain = (await this.states()).get(name));) {
      if (domain.active) await this.destroy(name);
      else await this.run('undefine', '--domain', name, '--managed-save', '--snapshots-metadata');
    }
  }

  /** Cuts a domain's power. It is no failure if it is off already, or absent. */
  async destroy(name: string): Promise<void> {
    try {
      await this.run('destroy', '--domain', name);
    } catch (error) {
      if ((await this.states()).get(name)?.active) throw error;
    }
  }
}
