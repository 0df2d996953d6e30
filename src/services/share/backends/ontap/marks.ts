import { parseJson } from '../../../../client/cloud-error.ts';
import { optionalCount, optionalText } from './records.ts';

/** What Berth keeps in a volume's comment. A volume without it is never changed. */
export interface Mark {
  readonly cloud: string;
  /** The section, since several may share an SVM. */
  readonly backend: string;
  readonly pool: string;
  readonly share: string;
  /** The highest that has changed the volume. */
  readonly fence: number;
}

export const commentOf = (mark: Mark): string => JSON.stringify({ berth: mark });

export function markIn(comment: string | undefined): Mark | undefined {
  if (!comment?.startsWith('{')) return undefined;
  const parsed = parseJson(comment);
  const [cloud, backend, pool, share] = ['cloud', 'backend', 'pool', 'share'].map((key) =>
    optionalText(parsed, `berth.${key}`),
  );
  const fence = optionalCount(parsed, 'berth.fence');
  return cloud && backend && pool && share && fence !== undefined ? { cloud, backend, pool, share, fence } : undefined;
}

/** ONTAP's names have only letters, digits and _. That also keeps the operators of its queries out of them. */
export const inName = (id: string): string => id.replace(/\W/g, '_');

export const volumeNameOf = (shareId: string): string => `share_${inName(shareId)}`;
