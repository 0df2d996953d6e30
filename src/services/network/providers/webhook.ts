import type { Clock } from '../../../base/clock.ts';
import { OperatorError, Refusal } from '../../../base/errors.ts';
import type { Log } from '../../../base/log.ts';
import { clip } from '../../../base/text.ts';
import { cloudErrorOf } from '../../../client/cloud-error.ts';
import { capacityOf, isLabel, readMetainfo } from '../model/metainfo.ts';
import type { RouterDriver } from '../model/router-driver.ts';
import type { WebhookSettings } from './options.ts';
import { applianceCaller, type ApplianceCall, type ApplianceReply } from './webhook-client.ts';

/** These speak of the address, the token or the load. They are the operator's to mend, and not about the router. */
const OPERATOR_STATUSES = [401, 403, 404, 405, 407, 408, 415, 429];
const GONE_STATUSES = [404, 410];
const MAX_MESSAGE_LENGTH = 300;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

const succeeded = (status: number): boolean => status >= 200 && status < 300;
const declines = (status: number): boolean => status >= 400 && status < 500 && !OPERATOR_STATUSES.includes(status);

/** It has no `status`, which would make it a refusal. */
function failure({ method, url }: ApplianceCall, { status, text }: ApplianceReply): Error {
  const { message, fromService } = cloudErrorOf(`${method} ${url}`, status, text);
  return new Error(fromService ? `${method} ${url} answered ${status}: ${clip(message, MAX_MESSAGE_LENGTH)}` : message);
}

/** Tenants read this, so it does not give the appliance's address. */
const refusal = ({ status, text }: ApplianceReply): Refusal =>
  new Refusal(status, clip(cloudErrorOf('The appliance', status, text).message, MAX_MESSAGE_LENGTH));

/** Hands each router's desired state to the HTTP service of `[webhook:section]`. */
export function webhookDriver(
  section: string,
  settings: WebhookSettings,
  { clock, log }: { readonly clock: Clock; readonly log: Log },
): RouterDriver {
  const { url, token, ha, distributed } = settings;
  if (url === undefined) throw new OperatorError(`[webhook:${section}] url is required.`);
  if (token === undefined) throw new OperatorError(`[webhook:${section}] token is required.`);
  const { protocol, hostname } = new URL(url);
  if (protocol === 'http:' && settings.ca_file !== undefined) {
    throw new OperatorError(`[webhook:${section}] ca_file needs a url that starts with https://.`);
  }
  if (protocol === 'http:' && !LOOPBACK.test(hostname)) {
    log.warn({ section, url }, "a webhook's token will cross the network unencrypted; use https://");
  }
  const send = applianceCaller({ ...settings, token }, clock);

  return {
    ha,
    distributed,
    capacity: capacityOf,
    checkMetainfo(metainfo) {
      if (metainfo.trim() !== '' && isLabel(metainfo)) throw new Error('it must be empty or a JSON object');
      readMetainfo(metainfo);
    },
    async apply(router, signal) {
      const call = { method: 'PUT', url: `${url}/${router.id}`, body: JSON.stringify(router) } as const;
      const reply = await send(call, signal);
      if (!succeeded(reply.status)) throw declines(reply.status) ? refusal(reply) : failure(call, reply);
    },
    async remove(routerId, signal) {
      const call = { method: 'DELETE', url: `${url}/${routerId}` } as const;
      const reply = await send(call, signal);
      if (!succeeded(reply.status) && !GONE_STATUSES.includes(reply.status)) throw failure(call, reply);
    },
  };
}
