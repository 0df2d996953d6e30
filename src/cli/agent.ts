import { SocketAddress, isIP } from 'node:net';
import { Option, type Command } from 'commander';
import type { FindCloud, HostAgentOptions } from '../app/host/agent.ts';
import { OperatorError, messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { readTextFile } from '../base/text-file.ts';
import { parseNumber } from '../base/text.ts';
import { parseAddress, type OvsdbAddress } from '../ovsdb/address.ts';
import { BACKEND_NAME, BACKEND_NAME_RULE } from '../protocol/names.ts';
import { addCloudOptions, connectToCloud } from './cloud-client/index.ts';
import { cellOption, createJoinToken, expected, hostName, wholeNumber, zoneOption } from './host-arguments.ts';
import { exitSoon, stopSignal } from './signals.ts';

const MAX_TOKEN_FILE_BYTES = 1_024;
const GUEST_OPTIONS = ['libvirtUri', 'virtType', 'ovsdb', 'imageCacheGb', 'allocationRatio', 'reserved'];

interface AgentOptions extends HostAgentOptions {
  readonly osCloud?: string;
  readonly url?: string;
  readonly token?: string;
  readonly tokenFile?: string;
}

/** Takes the cloud's address with or without `/berth`, and gives it with. */
function berthUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return expected('a URL such as https://cloud:8770');
  return `${url.origin}${url.pathname.replace(/(\/berth)?\/*$/, '')}/berth`;
}

const perClass =
  (amount: (text: string) => number) =>
  (text: string, earlier: object | undefined): object => {
    const [, name, value = ''] = /^(VCPU|MEMORY_MB|DISK_GB)=(.*)$/.exec(text) ?? [];
    return name ? { ...earlier, [name]: amount(value) } : expected('VCPU, MEMORY_MB or DISK_GB, then = and a number');
  };

function ratio(text: string): number {
  const value = parseNumber(text) ?? 0;
  return value > 0 ? value : expected('a number above 0');
}

function switchAddress(text: string): OvsdbAddress | 'none' {
  if (text === 'none') return text;
  try {
    const address = parseAddress(text, process.cwd());
    if (address.method !== 'ssl') return address;
  } catch {
    // Its message would offer ssl:, for which the agent has no key.
  }
  return expected('unix:PATH, tcp:HOST:PORT or none');
}

function sharePool(text: string, earlier: ReadonlyMap<string, string> = new Map()): ReadonlyMap<string, string> {
  const [, name = '', directory] = /^(.*?)=(.+)$/s.exec(text) ?? [];
  if (directory === undefined) return expected('NAME=DIRECTORY, such as fast=/srv/shares');
  if (!BACKEND_NAME.test(name)) return expected(`a name of ${BACKEND_NAME_RULE}`);
  return earlier.has(name) ? expected('another name for each pool') : new Map([...earlier, [name, directory]]);
}

function shareAddress(text: string): string {
  const version = text.includes('%') ? 0 : isIP(text);
  const address = version && new SocketAddress({ address: text, family: version === 4 ? 'ipv4' : 'ipv6' }).address;
  return address && !['0.0.0.0', '::'].includes(address) ? address : expected('the IP address that clients will mount');
}

function overSubscription(text: string): number {
  const value = parseNumber(text) ?? 0;
  return value >= 1 ? value : expected('a number of at least 1');
}

function checkShareOptions(options: AgentOptions, command: Command): void {
  if (options.sharePool !== undefined) {
    if (options.shareAddress === undefined) command.error('error: --share-pool needs --share-address');
  } else if (!options.guests || (options.shareAddress ?? options.shareOverSubscription) !== undefined) {
    command.error('error: --no-guests, --share-address and --share-over-subscription need a --share-pool');
  }
}

/** With a token or a URL the agent needs no admin, and with neither it mints a token of its own. */
function cloudFinder(options: AgentOptions, command: Command, log: Log): FindCloud {
  const { osCloud, url, token, tokenFile, cell, zone } = options;
  const hasToken = Boolean(token) || tokenFile !== undefined;

  function givenToken(): Promise<string> {
    // Read only when needed, so that the file may be deleted once the host has joined.
    const given = (tokenFile === undefined ? token : readTextFile(tokenFile, MAX_TOKEN_FILE_BYTES))?.trim();
    if (given) return Promise.resolve(given);
    throw new OperatorError(
      'The cloud does not know this host. Join with admin credentials (--os-cloud), or with a token from ' +
        '`berth host token` in --token-file or BERTH_JOIN_TOKEN.',
    );
  }

  async function asAdmin(): ReturnType<FindCloud> {
    const cloud = await connectToCloud(options);
    return {
      url: url ?? cloud.berthUrl,
      cacert: cloud.cacert,
      joinToken: async () => (await createJoinToken(cloud, { cell, zone })).token,
    };
  }

  return async (stored) => {
    const knownUrl = url ?? (stored?.joined ? stored.url : undefined);
    if (osCloud === undefined && knownUrl !== undefined) return { url: knownUrl, joinToken: givenToken };
    if (osCloud === undefined && hasToken) command.error('error: a join token needs --url, the address of the cloud');
    if (!stored?.joined) return asAdmin();
    // A host that has joined starts even while the cloud is away.
    return asAdmin().catch((error: unknown) => {
      log.warn({ cause: messageOf(error) }, 'going on without admin credentials');
      return { url: url ?? stored.url, joinToken: givenToken };
    });
  };
}

export function addAgentCommand(program: Command): void {
  addCloudOptions(program.command('agent'))
    .description('make this machine a host of the cloud: run its guests with libvirt, and serve its shares')
    .option('--url <url>', 'the address of the cloud, when joining with a token', berthUrl)
    .addOption(
      new Option('--token <token>', 'a join token from `berth host token`')
        .env('BERTH_JOIN_TOKEN')
        .conflicts('osCloud'),
    )
    .addOption(new Option('--token-file <file>', 'a file that holds the join token').conflicts(['token', 'osCloud']))
    .addOption(
      new Option(
        '--cacert <file>',
        'the certificate authority to trust, in PEM (default: that of --os-cloud, or the last one used)',
      ).env('OS_CACERT'),
    )
    .option('--name <name>', "the host's name (default: the machine's)", hostName)
    .addOption(cellOption())
    .addOption(zoneOption())
    .option(
      '--state-dir <dir>',
      'for disks, images and the credential (default: /var/lib/berth-agent for root, else ~/.local/state/berth-agent)',
    )
    .option('--libvirt-uri <uri>', '(default: qemu:///system for root, else qemu:///session)')
    .addOption(
      new Option('--virt-type <type>', 'qemu is software emulation').choices(['auto', 'kvm', 'qemu']).default('auto'),
    )
    .option(
      '--ovsdb <address>',
      "the database of the Open vSwitch to plug guests into, or none (default: the last one used, or this machine's)",
      switchAddress,
    )
    .option('--image-cache-gb <size>', 'room for images that no guest uses', wholeNumber, 20)
    .option('--allocation-ratio <class=n>', 'may be repeated (default: VCPU=4, others 1)', perClass(ratio))
    .option('--reserved <class=n>', 'may be repeated (default: MEMORY_MB=512, others 0)', perClass(wholeNumber))
    .option('--share-pool <name=dir>', 'keep shares in this directory, and serve them; may be repeated', sharePool)
    .option('--share-address <ip>', 'the address of this machine that NFS clients mount', shareAddress)
    .option('--share-over-subscription <ratio>', 'how far thin shares may exceed a pool (default: 1)', overSubscription)
    .addOption(new Option('--no-guests', 'only serve shares, without libvirt').conflicts(GUEST_OPTIONS))
    .action(async (options: AgentOptions, command: Command) => {
      checkShareOptions(options, command);
      const [{ runHostAgent }, { jsonLog }, { standardError }] = await Promise.all([
        import('../app/host/agent.ts'),
        import('../app/log/json.ts'),
        import('../app/log/outlet.ts'),
      ]);
      const log = jsonLog(standardError());
      const stop = new AbortController();
      void stopSignal().then(() => stop.abort());
      await runHostAgent(
        options,
        { findCloud: cloudFinder(options, command, log), log, print: console.log },
        stop.signal,
      ).finally(exitSoon);
    });
}
