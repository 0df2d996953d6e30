import { namedUuid } from '../../../base/ids.ts';

export interface ExportLocation {
  readonly id: string;
  readonly path: string;
  readonly preferred: boolean;
}

/** A location's id ends as its share's does, so the share can be found from it without a table of locations. */
export const sharedPartOf = (id: string): string => id.slice(8);

export const locationsOf = (share: { readonly id: string; readonly export_locations: string }): ExportLocation[] =>
  (JSON.parse(share.export_locations) as string[]).map((path, at) => ({
    id: namedUuid(share.id, path).slice(0, 8) + sharedPartOf(share.id),
    path,
    preferred: at === 0,
  }));
