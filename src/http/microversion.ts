import type { IncomingHttpHeaders } from 'node:http';
import { Refusal } from '../base/errors.ts';
import { clip } from '../base/text.ts';

export class Microversion {
  readonly text: string;
  readonly #rank: number;

  constructor(text: string) {
    const [major = 0, minor = 0] = text.split('.').map(Number);
    this.text = text;
    this.#rank = major * 100_000 + minor;
  }

  /** Whether this version includes the change that `feature` brought. */
  has(feature: Microversion): boolean {
    return this.#rank >= feature.#rank;
  }

  within({ since, until }: VersionRange): boolean {
    return (!since || this.has(since)) && (!until || !this.has(until));
  }
}

export interface VersionRange {
  readonly since?: Microversion;
  /** The first version without it. */
  readonly until?: Microversion;
}

/** The version of every request to a service that has no microversions. */
export const UNVERSIONED = new Microversion('0.0');

/** `outside`: it changes only routes that Berth lacks. `refused`: what it adds gets a clear error. */
export type Support = 'implemented' | 'outside' | 'refused';

export type VersionRow = readonly [version: string, support: Support, change: string];

export interface Microversions<Feature extends string = string> {
  readonly service: string;
  /** The service's own older header, which holds the bare number. */
  readonly legacyHeader: string | undefined;
  /** The status for a malformed version, and for a field that the version lacks. The default is 400. */
  readonly mismatchStatus?: number;
  readonly rows: readonly VersionRow[];
  readonly features: Readonly<Record<Feature, Microversion>>;
  readonly min: Microversion;
  readonly max: Microversion;
}

/** One table, oldest row first, gives a service its discovery document, its gates and its compatibility page. */
export function defineMicroversions<Feature extends string>(
  service: string,
  table: Readonly<Record<Feature, VersionRow>>,
  legacyHeader?: string,
): Microversions<Feature> {
  const named = Object.entries<VersionRow>(table).map(([name, [text]]) => [name, new Microversion(text)] as const);
  return {
    service,
    legacyHeader,
    rows: Object.values(table),
    features: Object.fromEntries(named) as Record<Feature, Microversion>,
    min: named[0]?.[1] ?? UNVERSIONED,
    max: named.at(-1)?.[1] ?? UNVERSIONED,
  };
}

function requestedText({ service, legacyHeader }: Microversions, headers: IncomingHttpHeaders): string | undefined {
  const entries = String(headers['openstack-api-version'] ?? '').split(',');
  const ours = entries.map((entry) => entry.trim().split(/\s+/)).findLast(([name]) => name?.toLowerCase() === service);
  if (ours) return ours.slice(1).join(' ');
  return legacyHeader === undefined ? undefined : headers[legacyHeader.toLowerCase()]?.toString().trim();
}

export function negotiate(versions: Microversions, headers: IncomingHttpHeaders): Microversion {
  const { min, max, features, mismatchStatus = 400 } = versions;
  const text = requestedText(versions, headers);
  if (text === undefined) return min;
  if (text.toLowerCase() === 'latest') return max;
  if (!/^(0|[1-9]\d*)\.(0|[1-9]\d*)$/.test(text)) {
    const form = `It must have the form MAJOR.MINOR, such as ${max.text}.`;
    throw new Refusal(mismatchStatus, `invalid version string: ${clip(text)}. ${form}`);
  }
  const version = Object.values(features).find((known) => known.text === text);
  if (version) return version;
  throw new Refusal(
    406,
    `Unacceptable version header: ${clip(text)} is not supported by the API. ` +
      `Minimum is ${min.text} and maximum is ${max.text}.`,
  );
}

export function versionHeaders(
  { service, legacyHeader }: Microversions,
  version: Microversion,
): Record<string, string> {
  const standard = { 'openstack-api-version': `${service} ${version.text}`, vary: 'openstack-api-version' };
  if (legacyHeader === undefined) return standard;
  return { ...standard, [legacyHeader]: version.text, vary: `${legacyHeader}, OpenStack-API-Version` };
}
