import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { OperatorError } from '../../../base/errors.ts';
import { clip, didYouMean } from '../../../base/text.ts';
import { ROUTER_SERVICE_TYPE } from '../model/router-driver.ts';
import { BUILT_INS, type BuiltInKind } from './built-ins.ts';

/** Where a driver comes from. */
export type DriverSource =
  | { readonly from: 'built-in'; readonly kind: BuiltInKind }
  | { readonly from: 'webhook'; readonly section: string }
  | { readonly from: 'module'; readonly path: string };

/** One `service_provider` line. */
export interface ProviderLine {
  readonly serviceType: string;
  readonly name: string;
  readonly driverString: string;
  readonly isDefault: boolean;
  /** Absent for a service other than routing, which Berth does not have. */
  readonly source?: DriverSource;
}

export const LINE_SYNTAX = `${ROUTER_SERVICE_TYPE}:NAME:DRIVER[:default]`;

const MAX_NAME_LENGTH = 255;
/** The most that a profile's `driver` can hold. */
const MAX_DRIVER_LENGTH = 1024;
const MAX_PROVIDERS = 100;

function sourceOf(name: string, driverString: string, directory: string): DriverSource {
  const builtIn = BUILT_INS.find((each) => each.driverString === driverString);
  if (builtIn) return { from: 'built-in', kind: builtIn.kind };
  if (/\/|\.[cm]?js$/.test(driverString)) return { from: 'module', path: resolve(directory, driverString) };
  const section = /^webhook\.(.+)$/.exec(driverString)?.[1];
  if (section !== undefined) return { from: 'webhook', section: section.toLowerCase() };
  const hint =
    driverString === 'webhook'
      ? ` Did you mean webhook.${name}?`
      : didYouMean(
          driverString,
          BUILT_INS.map((each) => each.driverString),
        );
  const kinds = "a built-in's driver string, webhook.NAME for a [webhook:NAME] section, or a JavaScript module's path";
  throw new OperatorError(`there is no driver ${clip(driverString, 200)}; expected ${kinds}.${hint}`);
}

function readLine(text: string, directory: string): ProviderLine {
  const parts = text.split(':').map((part) => part.trim());
  const [serviceType, typedName, driverString, flag] = parts;
  if (!serviceType || !typedName || !driverString || parts.length > 4) {
    throw new OperatorError(`expected ${LINE_SYNTAX}`);
  }
  if (flag !== undefined && flag !== 'default') {
    throw new OperatorError(`only the word default may follow the driver, not "${clip(flag)}"`);
  }
  const name = typedName.toLowerCase();
  if (name.length > MAX_NAME_LENGTH) throw new OperatorError(`a name has at most ${MAX_NAME_LENGTH} characters`);
  if (/\p{Cc}/u.test(name)) throw new OperatorError('a name cannot hold control characters');
  if (driverString.length > MAX_DRIVER_LENGTH) {
    throw new OperatorError(`a driver has at most ${MAX_DRIVER_LENGTH} characters`);
  }
  const line = { serviceType, name, driverString, isDefault: flag !== undefined };
  if (serviceType === ROUTER_SERVICE_TYPE) return { ...line, source: sourceOf(name, driverString, directory) };
  // Another service's line comes with a pasted neutron.conf. One that looks like ours is a slip.
  if (!/l3|router/i.test(serviceType)) return line;
  throw new OperatorError(`there is no service type ${clip(serviceType)}. Did you mean ${ROUTER_SERVICE_TYPE}?`);
}

function refuseClash(line: ProviderLine, earlier: readonly ProviderLine[]): void {
  if (earlier.length >= MAX_PROVIDERS) throw new OperatorError(`the limit is ${MAX_PROVIDERS} providers`);
  if (!line.source) return;
  for (const other of earlier.filter(({ source }) => source)) {
    if (other.name === line.name) throw new OperatorError(`there is already a provider named ${line.name}`);
    if (other.driverString === line.driverString || isDeepStrictEqual(other.source, line.source)) {
      throw new OperatorError(`the provider ${other.name} already has the driver ${line.driverString}`);
    }
    if (other.isDefault && line.isDefault) throw new OperatorError(`the provider ${other.name} is already the default`);
  }
}

/** A value may hold several providers, apart by commas or lines, since a variable cannot be repeated. */
export function readProviderLines(
  text: string,
  directory: string,
  earlier: readonly ProviderLine[] = [],
): ProviderLine[] {
  const lines: ProviderLine[] = [];
  for (const each of text.split(/[,\n]/).filter((part) => part.trim() !== '')) {
    const line = readLine(each, directory);
    refuseClash(line, [...earlier, ...lines]);
    lines.push(line);
  }
  return lines;
}
