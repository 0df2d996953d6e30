// The certificate that the port shows, and the checks that turn OpenSSL's errors into an operator's.
import { X509Certificate, createPrivateKey, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { FileError, OperatorError, messageOf } from '../../base/errors.ts';
import { option, type Option, type OptionTable, type Settings } from '../../base/options.ts';
import { readTextFile } from '../../base/text-file.ts';
import { MAX_PEM_BYTES } from '../../client/authorities.ts';

/** Ignoring it would leave open a port that its operator takes for closed. */
const clientAuthority: Option<undefined> = {
  type: 'must be unset',
  default: undefined,
  help: 'In OpenStack this makes clients show certificates. Berth leaves that to a proxy.',
  parse(text) {
    if (text === '') return undefined;
    throw new OperatorError(
      'Berth does not ask clients for certificates; a proxy can. To name the authority that signed cert_file, set cacert',
    );
  },
};

export const tlsOptions = {
  ssl: {
    cert_file: option.path(
      'Serve HTTPS with this PEM certificate, followed by any intermediates. Read again when it changes.',
    ),
    key_file: option.path('Its PEM key, with no passphrase. Unset, the key is in cert_file.'),
    ciphers: option.optionalText("The ciphers to offer, as an OpenSSL list. Unset, Node's."),
    cacert: option.path(
      "The private authority that signed cert_file, or a proxy's certificate. It goes into clouds.yaml.",
    ),
    ca_file: clientAuthority,
  },
} satisfies OptionTable;

type TlsSettings = Settings<typeof tlsOptions>['ssl'];

export interface Certificate {
  readonly context: SecureContextOptions & { readonly cert: string; readonly key: string };
  readonly leaf: X509Certificate;
  readonly expiresAt: number;
  /** The file holds the root of its own chain, so clients can trust it by that file. */
  readonly hasRoot: boolean;
}

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^]*?(-----END CERTIFICATE-----|$)/g;

/** OpenSSL does not see a block that is indented. */
const readPem = (path: string): string => readTextFile(path, MAX_PEM_BYTES).replace(/^[ \t]+/gm, '');

function chainIn(path: string, pem: string): [X509Certificate, ...X509Certificate[]] {
  const [leaf, ...rest] = (pem.match(PEM_CERTIFICATE) ?? []).map((block, at) => {
    try {
      return new X509Certificate(block);
    } catch {
      throw new FileError(path, undefined, `certificate ${at + 1} is damaged or cut short`);
    }
  });
  if (!leaf) throw new FileError(path, undefined, 'expected a certificate in PEM, from -----BEGIN CERTIFICATE-----');
  return [leaf, ...rest];
}

function keyIn(path: string, pem: string): KeyObject {
  if (/BEGIN ENCRYPTED|^Proc-Type:.*ENCRYPTED/m.test(pem))
    throw new FileError(path, undefined, 'the key has a passphrase. `openssl pkey -in FILE` prints it without one');
  try {
    return createPrivateKey(pem);
  } catch {
    throw new FileError(path, undefined, 'expected a private key in PEM. [ssl] key_file names the file that has it');
  }
}

/** Throws an `OperatorError` that names the file at fault. */
export function readCertificate(certFile: string, { key_file: keyFile = certFile, ciphers }: TlsSettings): Certificate {
  const chain = chainIn(certFile, readPem(certFile));
  const [leaf] = chain;
  const key = readPem(keyFile);
  const privateKey = keyIn(keyFile, key);
  if (!leaf.checkPrivateKey(privateKey)) {
    if (chain.some((other) => other.checkPrivateKey(privateKey)))
      throw new FileError(certFile, undefined, "the server's own certificate must come first, before its issuers");
    throw new FileError(keyFile, undefined, `this is not the key of the certificate in ${certFile}`);
  }
  const context = { cert: chain.map(String).join(''), key, ciphers };
  try {
    createSecureContext(context);
  } catch (error) {
    const given = ciphers === undefined ? certFile : `${certFile} with [ssl] ciphers`;
    throw new OperatorError(`OpenSSL refuses ${given}: ${messageOf(error)}`);
  }
  const hasRoot = chain.some((each) => each.subject === each.issuer);
  return { context, leaf, expiresAt: Date.parse(leaf.validTo), hasRoot };
}

/** `url` if the certificate is good for its host, and otherwise the same port of the first host that it is good for. */
export function certifiedUrl(url: string, { leaf }: Certificate): string {
  const address = new URL(url);
  const host = address.hostname.replace(/^\[|\]$/g, '');
  if (isIP(host) ? leaf.checkIP(host) : leaf.checkHost(host)) return url;
  const [, name, ip] = /(?:^|, )(?:DNS:([\w.-]+)|IP Address:([\dA-F.:]+))(?:,|$)/.exec(leaf.subjectAltName ?? '') ?? [];
  address.hostname = name ?? (ip?.includes(':') ? `[${ip}]` : ip) ?? address.hostname;
  return address.origin;
}
