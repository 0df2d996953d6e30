import { OperatorError } from '../../../../base/errors.ts';
import { option, type Option, type Values } from '../../../../base/options.ts';

const origin: Option<string | undefined> = {
  type: 'URL',
  default: undefined,
  help: 'The S3 server, such as `https://s3.example.com:7480`. Without a scheme, it is HTTPS.',
  parse(text) {
    if (text === '') return undefined;
    const url = URL.parse(text.includes('://') ? text : `https://${text}`);
    if (url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/`) return url.origin;
    throw new OperatorError('expected a host, or an http:// or https:// URL with no user, path or query');
  },
};

/** Text that goes into a URL or a header as it is. */
const word = (pattern: RegExp, wanted: string, help: string): Option<string | undefined> => ({
  ...option.optionalText(help),
  parse(text) {
    if (text === '' || pattern.test(text)) return text || undefined;
    throw new OperatorError(`expected ${wanted}`);
  },
});

/** As glance_store names them. */
export const s3Options = {
  s3_store_host: origin,
  s3_store_bucket: word(
    /^[a-z\d][\w.-]{2,254}$/i,
    '3 to 255 letters, digits, dots, hyphens and underscores',
    'The bucket for image data. It should hold nothing else.',
  ),
  s3_store_access_key: { ...word(/^[!-~]+$/, 'ASCII with no space', 'The id of the S3 key.'), secret: true },
  s3_store_secret_key: { ...option.optionalText('The secret of the S3 key.'), secret: true },
  s3_store_region_name: word(
    /^[\w.:-]+$/,
    'a name such as eu-west-1',
    'The region for signatures. Unset, it is the one in an Amazon host name, or us-east-1.',
  ),
  s3_store_bucket_url_format: option.choice(
    ['auto', 'path', 'virtual'],
    'auto',
    'Whether the bucket goes in the path or in the host name. `auto` is `virtual` for Amazon, and else `path`.',
  ),
  s3_store_create_bucket_on_put: option.boolean(false, 'Makes the bucket at the first upload, if it is absent.'),
  s3_store_cacert: option.path("The authorities that may sign the S3 server's certificate. Unset, Node's own."),
  s3_store_large_object_chunk_size: option.integer(
    10,
    'The MiB in each part of an upload. A smaller image is sent whole.',
    { min: 5, max: 1024 },
  ),
};

export type S3Settings = Values<typeof s3Options>;
