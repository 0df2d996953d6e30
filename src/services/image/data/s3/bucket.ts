import { isIP } from 'node:net';
import { OperatorError } from '../../../../base/errors.ts';
import { readAuthorities } from '../../../../client/authorities.ts';
import type { S3Settings } from './options.ts';

export const DEFAULT_REGION = 'us-east-1';
const AMAZON = /(?:^|\.)s3(?:[.-](?:[a-z]+\.)?([a-z]{2}(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?$/;

/** Where a bucket is, and how to get in. */
export interface Bucket {
  /** Without a slash at its end. */
  readonly url: string;
  readonly region: string;
  /** Always the operator's: the signer would otherwise look in the environment. */
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
  readonly authorities: string | undefined;
}

function refuse(name: keyof S3Settings, cause: string): never {
  throw new OperatorError(`[glance_store] ${name}: ${cause}.`);
}

export function bucketOf(settings: S3Settings): Bucket {
  const required = (key: `s3_store_${'host' | 'bucket' | 'access_key' | 'secret_key'}`): string =>
    settings[key] ?? refuse(key, 'it must be set when default_store is s3');
  const { protocol, host, hostname } = new URL(required('s3_store_host'));
  const name = required('s3_store_bucket');
  const amazon = AMAZON.exec(hostname);
  const format = settings.s3_store_bucket_url_format;
  // Amazon's certificates cover only one more label.
  const isVirtual = format === 'auto' ? amazon !== null && /^[a-z\d-]+$/.test(name) : format === 'virtual';
  if (isVirtual && (isIP(hostname.replace(/^\[|\]$/g, '')) || !/^[a-z\d.-]+$/.test(name)))
    refuse('s3_store_bucket_url_format', 'virtual needs a host name, and a bucket whose name may be part of one');
  return {
    url: isVirtual ? `${protocol}//${name}.${host}` : `${protocol}//${host}/${name}`,
    region: settings.s3_store_region_name ?? amazon?.[1] ?? DEFAULT_REGION,
    credentials: { accessKeyId: required('s3_store_access_key'), secretAccessKey: required('s3_store_secret_key') },
    authorities: settings.s3_store_cacert && readAuthorities(settings.s3_store_cacert),
  };
}
