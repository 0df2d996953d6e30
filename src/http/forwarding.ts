// What a client calls this cloud, when a proxy may stand between.
import type { IncomingMessage } from 'node:http';
import { OperatorError, badRequest } from '../base/errors.ts';
import { option, type Option, type OptionTable, type Settings } from '../base/options.ts';
import { Proxies, parseNetwork } from './sender.ts';

const LOOPBACK = ['127.0.0.1/32', '::1/128'];
const AUTHORITY = /^([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;

const publicEndpoint: Option<string | undefined> = {
  type: 'URL with no path',
  default: undefined,
  help: "The address that clients use, for the catalog, links and clouds.yaml. Unset, each request's own is repeated.",
  parse(text) {
    if (text === '') return undefined;
    const url = /^https?:\/\//i.test(text) ? URL.parse(text) : undefined;
    if (!url || !AUTHORITY.test(url.host)) throw new OperatorError('expected a URL such as https://cloud.example.org');
    if (url.href === `${url.origin}/`) return url.origin;
    throw new OperatorError(
      `Berth needs the whole of a host name or port, and cannot be below a path; use ${url.origin}`,
    );
  },
};

export const forwardingOptions = {
  DEFAULT: { public_endpoint: publicEndpoint },
  oslo_middleware: {
    trusted_proxies: option.list(
      LOOPBACK,
      "The addresses or networks of the proxies whose X-Forwarded-For header gives a client's address.",
      parseNetwork,
    ),
    enable_proxy_headers_parsing: option.boolean(false, 'Let their X-Forwarded-Host header stand in for Host.'),
  },
} satisfies OptionTable;

export type ForwardingSettings = Settings<typeof forwardingOptions>;

/**
 * Behind a proxy that ends TLS, links with `http` would have clients send their tokens in clear. The headers need no
 * trust: like Host, they change only the links in the sender's own reply.
 */
function schemeOf({ headers, socket }: IncomingMessage): string {
  const stated = /^[^,]*\bproto="?(\w+)/i.exec(headers.forwarded ?? '')?.[1] ?? headers['x-forwarded-proto'];
  return 'encrypted' in socket || /^https\b/i.test(String(stated)) ? 'https' : 'http';
}

/** What a proxy took off the path of an API that is served at the root. Links repeat it, so it must be plain. */
export function strippedPrefixOf({ headers }: IncomingMessage): string {
  const stated = headers['x-forwarded-prefix'];
  return stated === undefined ? '' : (/^((?:\/[\w.~-]{1,64}){1,8})\/?$/.exec(String(stated))?.[1] ?? '');
}

export class Forwarding {
  readonly proxies: Proxies;
  readonly #settings: ForwardingSettings | undefined;

  constructor(settings?: ForwardingSettings) {
    this.proxies = new Proxies(settings?.oslo_middleware.trusted_proxies ?? LOOPBACK);
    this.#settings = settings;
  }

  originOf(request: IncomingMessage): string {
    const fixed = this.#settings?.DEFAULT.public_endpoint;
    if (fixed !== undefined) return fixed;
    const { headers } = request;
    const isHeeded = this.#settings?.oslo_middleware.enable_proxy_headers_parsing && this.proxies.sent(request);
    const host = (isHeeded && headers['x-forwarded-host']?.toString().split(',')[0]?.trim()) || headers.host;
    // Links repeat it, so it must be a plain authority.
    if (!host || !AUTHORITY.test(host)) throw badRequest('The Host header is missing or malformed.');
    return `${schemeOf(request)}://${host}`;
  }
}
