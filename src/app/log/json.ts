import { pino, stdSerializers, type DestinationStream } from 'pino';
import { systemCodeOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';

/** The password of a URL. It may hold a raw `@`, and nothing that would end a JSON string. */
const URL_PASSWORD = /(:\/\/[^\s"\\/:]{0,256}:)[^\s"\\/]{1,1024}@/g;

/** An error's other properties hold whatever its library chose: a row's values, a request's headers, a whole URL. */
function errorFields(error: unknown): object {
  if (!(error instanceof Error)) return { message: String(error) };
  const { type, message, stack } = stdSerializers.err(error);
  return { type, message, code: systemCodeOf(error), stack };
}

/** Writes one JSON object a line. */
export const jsonLog = (to: DestinationStream, { debug = false } = {}): Log =>
  pino(
    { level: debug ? 'debug' : 'info', base: undefined, serializers: { err: errorFields } },
    { write: (line) => to.write(line.includes('@') ? line.replace(URL_PASSWORD, '$1***@') : line) },
  );
