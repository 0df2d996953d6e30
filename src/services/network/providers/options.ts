import { OperatorError } from '../../../base/errors.ts';
import { option, type Option, type OptionTable, type Values } from '../../../base/options.ts';
import { SUPPORTS } from '../model/router-driver.ts';
import { LINE_SYNTAX, readProviderLines, type ProviderLine } from './provider-lines.ts';

const serviceProvider: Option<readonly ProviderLine[]> = {
  type: LINE_SYNTAX,
  default: [],
  repeatable: true,
  help:
    "A provider of routers. DRIVER is a built-in's driver string, webhook.NAME, or the path of a JavaScript module. " +
    'It displaces a built-in with the same name or driver.',
  parse: readProviderLines,
};

const url: Option<string | undefined> = {
  type: 'URL',
  default: undefined,
  help: "Required. Each router's address is this, a slash and its id.",
  parse(text) {
    if (text === '') return undefined;
    const parsed = URL.canParse(text) && !/\s/.test(text) ? new URL(text) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol)) throw new OperatorError('expected an http:// or https:// URL');
    if (parsed.username || parsed.password || parsed.search || parsed.hash) {
      throw new OperatorError('the URL cannot have a user, a password, a query or a fragment');
    }
    return parsed.origin + parsed.pathname.replace(/\/+$/, '');
  },
};

const token: Option<string | undefined> = {
  type: 'text',
  default: undefined,
  secret: true,
  help: 'Required. It is sent as a bearer token.',
  parse(text) {
    if (/^[!-~]{0,4096}$/.test(text)) return text || undefined;
    throw new OperatorError('expected up to 4096 ASCII letters, digits and marks, with no spaces');
  },
};

export const providerOptions = {
  service_providers: { service_provider: serviceProvider },
  'webhook:NAME': {
    url,
    token,
    ca_file: option.path("The authorities to trust for the appliance's certificate, in PEM, in place of Node's own."),
    timeout: option.number(10, 'The seconds that one call may take, with all its retries.', { min: 0.1, max: 300 }),
    retries: option.integer(3, 'How often a call is repeated at once when the appliance is down, busy or failing.', {
      min: 0,
      max: 10,
    }),
    ha: option.choice(SUPPORTS, 'unsupported', "Whether the appliance's routers are highly available."),
    distributed: option.choice(SUPPORTS, 'unsupported', "Whether the appliance's routers are distributed."),
  },
} satisfies OptionTable;

export type WebhookSettings = Values<(typeof providerOptions)['webhook:NAME']>;
