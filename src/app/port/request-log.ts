import { isUuid } from '../../base/ids.ts';
import type { Log } from '../../base/log.ts';
import { option, type OptionTable, type Settings } from '../../base/options.ts';
import type { Exchange } from '../../http/index.ts';

export const requestLogOptions = {
  DEFAULT: {
    request_log: option.choice(
      ['all', 'failed', 'none'],
      'all',
      'Which requests get a line in the log. Those of probes and agents do only if they are refused.',
    ),
  },
} satisfies OptionTable;

/** The path as sent is never logged, since a client may put anything there, a token included. */
function fieldsOf({ api, route, caller, params, ...exchange }: Exchange): object {
  return {
    request_id: exchange.requestId,
    global_request_id: exchange.globalRequestId,
    client: exchange.client,
    user: caller?.userId,
    project: caller?.credentials.project?.id,
    method: exchange.method,
    route: api + (route?.path ?? '/*'),
    action: route?.action,
    resource: route && Object.values(params).find(isUuid),
    status: exchange.status,
    ms: Math.round(exchange.seconds * 1e5) / 100,
  };
}

export function requestLog(log: Log, { DEFAULT }: Settings<typeof requestLogOptions>): (exchange: Exchange) => void {
  const fromStatus = { all: 0, failed: 400, none: Infinity }[DEFAULT.request_log];
  return (exchange) => {
    const { route, status } = exchange;
    if (status < fromStatus) return;
    const isRoutine = route?.routine !== undefined && (status < 400 || status === 503);
    log[isRoutine ? 'debug' : 'info'](fieldsOf(exchange), 'request');
  };
}
