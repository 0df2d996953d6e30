// The agent's own ganesha.nfsd. It outlives the agent, and the next agent finds it by its pid file.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import type { Clock } from '../../../base/clock.ts';
import { systemCodeOf } from '../../../base/errors.ts';
import { ifThere, replaceFile } from '../../files.ts';
import { programEnvironment } from '../../programs.ts';
import { complaintsIn, exportBlock, listedExports, serverBlocks } from './configuration.ts';
import type { Export, ListedExport } from './configuration.ts';
import { checkPortIsFree } from './prerequisites.ts';
import { waitFor } from './wait.ts';

const MAX_LOG_BYTES = 16 * 2 ** 20;
const RELOADING = 'Received SIGHUP';

/** What a reload left in force. */
interface Applied {
  readonly pid: number;
  readonly configuration: string;
  readonly exports: ReadonlyMap<number, ListedExport>;
  readonly complaints: string;
}

export class Daemon {
  readonly #files: Readonly<Record<'configuration' | 'log' | 'pid', string>>;
  readonly #address: string;
  readonly #serverBlocks: string;
  readonly #clock: Clock;
  /** By pseudo path. */
  readonly #wanted = new Map<string, Export>();
  #applied: Applied | undefined;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(directory: string, address: string, clock: Clock) {
    const at = (name: string): string => join(directory, name);
    this.#files = { configuration: at('ganesha.conf'), log: at('ganesha.log'), pid: at('ganesha.pid') };
    this.#address = address;
    this.#serverBlocks = serverBlocks(address, at('recovery'));
    this.#clock = clock;
    mkdirSync(at('recovery'), { recursive: true, mode: 0o700 });
  }

  /** Nothing unless it is running. After a reboot, the pid in the file may be any process's. */
  pid(): number | undefined {
    const pid = Number(ifThere(() => readFileSync(this.#files.pid, 'utf8')));
    try {
      const words = ifThere(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8'))?.split('\0');
      return words?.includes(this.#files.configuration) && words.includes(this.#files.pid) ? pid : undefined;
    } catch (error) {
      if (systemCodeOf(error) === 'ESRCH') return undefined;
      throw error;
    }
  }

  serves(pseudo: string): boolean {
    const wanted = this.#wanted.get(pseudo);
    if (!wanted || !this.#applied || this.#applied.pid !== this.pid()) return false;
    return isDeepStrictEqual(this.#applied.exports.get(wanted.exportId), { pseudo, clients: wanted.clients });
  }

  exportIds(): number[] {
    return [...this.#wanted.values()].map(({ exportId }) => exportId);
  }

  /** Takes effect at the next `sync`. */
  include(wanted: Export): void {
    this.#wanted.set(wanted.pseudo, wanted);
  }

  async publish(wanted: Export): Promise<void> {
    this.include(wanted);
    const { complaints } = await this.sync();
    if (this.serves(wanted.pseudo)) return;
    throw new Error(`NFS-Ganesha did not export ${wanted.pseudo} as asked: ${complaints}`);
  }

  async withdraw(pseudo: string): Promise<void> {
    this.#wanted.delete(pseudo);
    const { exports, complaints } = await this.sync();
    if (![...exports.values()].some((listed) => listed.pseudo === pseudo)) return;
    throw new Error(`NFS-Ganesha still exports ${pseudo}: ${complaints}`);
  }

  /** Starts or reloads it if need be. Changes that wait together share one reload. */
  sync(): Promise<Applied> {
    const turn = this.#queue.then(() => this.#apply());
    this.#queue = turn.catch(() => undefined);
    return turn;
  }

  async #apply(): Promise<Applied> {
    // Ganesha opens its log for each line, so it follows a rename.
    if (this.#logSize() > MAX_LOG_BYTES) renameSync(this.#files.log, `${this.#files.log}.1`);
    const configuration = this.#serverBlocks + [...this.#wanted.values()].map(exportBlock).join('');
    const last = this.#applied;
    const isCurrent = last?.configuration === configuration && last.pid === this.pid();
    if (isCurrent && this.exportIds().every((id) => last.exports.has(id))) return last;

    const written = ifThere(() => readFileSync(this.#files.configuration, 'utf8'));
    if (!written?.startsWith(this.#serverBlocks)) await this.#stop();
    try {
      replaceFile(this.#files.configuration, configuration, { durable: false });
      const pid = this.pid() ?? (await this.#start());
      const log = await this.#reload(pid);
      const [exports, complaints] = [listedExports(log), complaintsIn(log)];
      if (!exports) throw new Error(`NFS-Ganesha refused its configuration: ${complaints}`);
      this.#applied = { pid, configuration, exports, complaints };
      return this.#applied;
    } catch (error) {
      this.#applied = undefined;
      throw error;
    }
  }

  async #start(): Promise<number> {
    await checkPortIsFree(this.#address);
    const { configuration, log, pid } = this.#files;
    const from = this.#logSize();
    const options = { env: programEnvironment(), cwd: '/', detached: true, stdio: 'ignore' } as const;
    const child = spawn('ganesha.nfsd', ['-F', '-f', configuration, '-L', log, '-p', pid], options);
    await once(child, 'spawn');
    child.unref();
    return waitFor(this.#clock, 'NFS-Ganesha to start', async () => {
      const hasEnded = child.exitCode !== null || child.signalCode !== null;
      const said = await this.#logFrom(from);
      if (hasEnded) throw new Error(`NFS-Ganesha did not start: ${complaintsIn(said)}. See ${log}.`);
      return said.includes('NFS SERVER INITIALIZED') ? child.pid : undefined;
    });
  }

  async #stop(): Promise<void> {
    const pid = this.pid();
    if (pid === undefined) return;
    process.kill(pid, 'SIGTERM');
    await waitFor(this.#clock, 'NFS-Ganesha to stop', () => (this.pid() === undefined ? true : undefined));
  }

  /** Gives all that the reload logged. No line marks its end, but one thread takes the signals, so a second one does. */
  async #reload(pid: number): Promise<string> {
    const from = this.#logSize();
    const hangUp = (nth: number): Promise<string> => {
      process.kill(pid, 'SIGHUP');
      return waitFor(this.#clock, 'NFS-Ganesha to reload', async () => {
        if (this.pid() !== pid) throw new Error(`NFS-Ganesha ended while it was reloading. See ${this.#files.log}.`);
        const stretches = (await this.#logFrom(from)).split(RELOADING);
        return stretches.length > nth ? stretches[1] : undefined;
      });
    };
    await hangUp(1);
    return hangUp(2);
  }

  #logSize(): number {
    return statSync(this.#files.log, { throwIfNoEntry: false })?.size ?? 0;
  }

  async #logFrom(start: number): Promise<string> {
    return this.#logSize() > start ? text(createReadStream(this.#files.log, { start })) : '';
  }
}
