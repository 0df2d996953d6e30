import { hostname } from 'node:os';
import type { Registry } from 'prom-client';
import type { Finding } from '../audit/index.ts';
import type { Clock } from '../base/clock.ts';
import { OperatorError } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { periodically } from '../base/periodic.ts';
import type { Backlog, Destination, Outbox, Stream } from '../saga/index.ts';
import type { Purge, WriteTx } from '../store/index.ts';
import { BROKER_TOPIC, LOG_TOPIC, addGauges, findingsOf } from './backlog.ts';
import { masked, type Message } from './message.ts';
import type { NotificationSettings } from './options.ts';
import { rabbit } from './rabbit.ts';
import type { Transport } from './transport-url.ts';

export type { Message } from './message.ts';
export { notificationOptions } from './options.ts';
export { transportOption, type Transport } from './transport-url.ts';

const COUNT_MS = 15_000;
const TOPICS = [BROKER_TOPIC, LOG_TOPIC];

export interface Notifier {
  /** The control plane's own name. */
  readonly host: string;
  /** Stores a message with the change that caused it. With no cell it is for the default transport. */
  publish(tx: WriteTx, subject: string, message: Message, cell: string | undefined): Promise<void>;
}

export interface Notifications {
  /** Absent when nothing is to be sent. */
  readonly notifier: Notifier | undefined;
  readonly purges: readonly Purge[];
  audit(): Promise<Finding[]>;
  stop(): Promise<void>;
}

interface Dependencies {
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: NotificationSettings;
  readonly cellTransports: ReadonlyMap<string, Transport>;
  readonly outbox: Outbox;
  readonly metrics: Registry;
}

const toLog = (log: Log): Destination<Message> => ({
  name: 'log',
  send(messages) {
    for (const message of messages)
      log[message.priority === 'ERROR' ? 'error' : 'info']({ notification: masked(message) }, message.event_type);
    return Promise.resolve();
  },
  close: () => Promise.resolve(),
});

function driversOf({ settings, log }: Dependencies): readonly string[] {
  const drivers = settings.oslo_messaging_notifications.driver.filter((driver) => driver !== 'noop');
  const format = settings.notifications.notification_format;
  if (drivers.length > 0 && format !== 'versioned')
    log.warn({}, `[notifications] notification_format is ${format}, but Berth sends no unversioned notifications.`);
  return format === 'unversioned' ? [] : drivers;
}

/** The log has a topic of its own, so that a broker does not hold it up. */
async function openStreams(deps: Dependencies): Promise<Map<string, Stream<Message>>> {
  const { settings, outbox } = deps;
  const drivers = driversOf(deps);
  const formats = (['messagingv2', 'messaging'] as const).filter((format) => drivers.includes(format));
  const streams = new Map<string, Stream<Message>>();
  if (formats.length > 0) {
    const refuse = (missing: string) =>
      new OperatorError(`The notification driver ${formats.join()} needs ${missing}.`);
    const transport = settings.oslo_messaging_notifications.transport_url ?? settings.DEFAULT.transport_url;
    if (!transport) throw refuse('a transport_url in [oslo_messaging_notifications] or in [DEFAULT]');
    if (settings.notifications.versioned_notifications_topics.length === 0)
      throw refuse('a topic in [notifications] versioned_notifications_topics');
    const ofCells = new Map([...deps.cellTransports].map(([cell, own]) => [cell, rabbit(deps, own, formats)]));
    streams.set(BROKER_TOPIC, await outbox.stream(BROKER_TOPIC, rabbit(deps, transport, formats), ofCells));
  }
  if (drivers.includes('log')) streams.set(LOG_TOPIC, await outbox.stream(LOG_TOPIC, toLog(deps.log)));
  return streams;
}

/** A broker that never comes back must not fill the disk. */
const undelivered = ({ outbox, log }: Dependencies): Purge => ({
  what: 'notifications',
  async batch(before) {
    const count = await outbox.drop(TOPICS, before.notification_days);
    if (count > 0) log.warn({ count }, 'notifications were dropped, having waited [retention] notification_days');
    return count;
  },
});

/** Waits for no broker. */
export async function startNotifications(deps: Dependencies): Promise<Notifications> {
  const { clock, settings, outbox } = deps;
  const streams = await openStreams(deps);
  let latest: readonly Backlog[] = [];
  const count = async () => void (latest = await outbox.backlog(TOPICS));
  const counting = streams.size > 0 ? periodically(deps, 'counting notifications', COUNT_MS, count) : undefined;
  addGauges(
    deps.metrics,
    () => latest,
    () => clock.now(),
  );

  const notifier: Notifier = {
    host: settings.DEFAULT.host ?? hostname(),
    async publish(tx, subject, message, cell = '') {
      for (const stream of streams.values()) await stream.publish(tx, subject, message, cell);
    },
  };
  const troubleOf = ({ topic, lane }: Backlog) =>
    streams.has(topic) ? streams.get(topic)?.troubleOf(lane) : 'Its driver is switched off.';
  return {
    notifier: streams.size > 0 ? notifier : undefined,
    purges: [undelivered(deps)],
    audit: async () => (await outbox.backlog(TOPICS)).flatMap((each) => findingsOf(each, troubleOf(each), clock.now())),
    stop: async () => counting?.stop(),
  };
}
