import { OperatorError } from '../../../base/errors.ts';
import { option, type Option, type OptionTable, type Values } from '../../../base/options.ts';
import { clip, didYouMean } from '../../../base/text.ts';
import { hostnameOption } from '../netapp/rest.ts';

const METRICS = ['ops', 'latency', 'volume_count', 'size'];

const ranks = option.list(METRICS, 'What matters, most first. A colon, as in ops:latency, weighs two equally.');

const priorityOrder: Option<readonly string[]> = {
  ...ranks,
  parse(text, directory) {
    const order = ranks.parse(text, directory).map((rank) => rank.split(':').map((metric) => metric.trim()));
    const named = order.flat();
    const expected = `expected a list of ${METRICS.join(', ')}`;
    if (named.length === 0) throw new OperatorError(expected);
    for (const [at, metric] of named.entries()) {
      if (!METRICS.includes(metric)) {
        throw new OperatorError(`${expected}, and not "${clip(metric)}".${didYouMean(metric, METRICS)}`);
      }
      if (named.indexOf(metric) < at) throw new OperatorError(`${metric} is named twice`);
    }
    return order.map((rank) => rank.join(':'));
  },
};

const port = option.integer(443, 'By default 443, or 80 for http.', { min: 1, max: 65_535 });

const optionalPort: Option<number | undefined> = {
  ...port,
  default: undefined,
  parse: (text, directory) => (text === '' ? undefined : port.parse(text, directory)),
};

const REQUIRED = 'Required if scheduler_default_weighers lists NetAppActiveIQWeigher.';

export const activeIqOptions = {
  netapp_active_iq: {
    aiq_hostname: hostnameOption(`Where Active IQ Unified Manager runs. ${REQUIRED}`),
    aiq_port: optionalPort,
    aiq_transport_type: option.choice(['https', 'http'], 'https', 'With http, the password travels in the clear.'),
    aiq_ssl_verify: option.boolean(true, "Whether Active IQ's certificate is checked."),
    aiq_ssl_cert_path: option.path(
      "The authorities to trust in place of Node's own: a PEM file, or a directory prepared by openssl rehash.",
    ),
    aiq_username: option.optionalText(REQUIRED),
    aiq_password: { ...option.optionalText(REQUIRED), secret: true },
    aiq_eval_method: option.integer(0, 'Scores by rank (0), by normalised value (1) or by raw value (2).', {
      min: 0,
      max: 2,
    }),
    aiq_opt_method: option.integer(0, 'Sent as opt_method. Only 0 is known to work.', { min: 0 }),
    aiq_priority_order: priorityOrder,
    aiq_separate_flag: option.boolean(false, 'Sent as separate_flag.'),
    aiq_weight_multiplier: option.number(
      10,
      'The points for the best score. Other weighers give 1 each, so by default they settle only close calls.',
      { min: 0, max: 1_000_000 },
    ),
    aiq_timeout: option.number(5, 'The seconds that a share may wait for advice, with all its calls.', {
      min: 0.05,
      max: 30,
    }),
    aiq_breaker_failures: option.integer(3, 'After this many failures in a row, Active IQ is left alone.', { min: 1 }),
    aiq_breaker_pause: option.number(30, 'The seconds that it is left alone, before one share tries it again.', {
      min: 0,
      max: 86_400,
    }),
    aiq_cache_time: option.number(600, 'The seconds for which keys that were looked up by name are kept.', { min: 0 }),
  },
} satisfies OptionTable;

export type ActiveIqSettings = Values<(typeof activeIqOptions)['netapp_active_iq']>;

/** Throws an `OperatorError` that names every option that is missing. */
export function loginOf({ aiq_hostname, aiq_username, aiq_password }: ActiveIqSettings) {
  if (aiq_username?.includes(':')) throw new OperatorError('[netapp_active_iq] aiq_username cannot have a colon.');
  if (aiq_hostname && aiq_username && aiq_password) {
    return { hostname: aiq_hostname, username: aiq_username, password: aiq_password };
  }
  const missing = Object.entries({ aiq_hostname, aiq_username, aiq_password }).filter(([, value]) => !value);
  const names = missing.map(([name]) => name).join(', ');
  throw new OperatorError(
    `scheduler_default_weighers lists the Active IQ weigher, but [netapp_active_iq] lacks ${names}.`,
  );
}
