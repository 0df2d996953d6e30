import { forbidden, tooLarge, type Refusal } from '../../../base/errors.ts';

export const UNLIMITED = -1;
export const MOST_QUOTA = 2 ** 31 - 1;

export const QUOTA_RESOURCES = ['shares', 'gigabytes', 'per_share_gigabytes'] as const;
export type QuotaResource = (typeof QUOTA_RESOURCES)[number];
export type Amounts = Readonly<Record<QuotaResource, number>>;

/** A project, or the part of it that is one user's or of one share type. What does not apply is empty. */
export interface Holder {
  readonly project_id: string;
  readonly user_id: string;
  readonly type_id: string;
}

export const wholeProject = (project_id: string): Holder => ({ project_id, user_id: '', type_id: '' });

export interface Account {
  readonly holder: Holder;
  readonly limits: Amounts;
  /** What is in use includes what is reserved. */
  readonly used: Amounts;
  /** The gigabytes that extends have asked for and not yet got. */
  readonly reservedGb: number;
}

/** For comparing limits. */
export const ceilingOf = (limit: number): number => (limit === UNLIMITED ? Infinity : limit);

function whose({ user_id, type_id }: Holder): string {
  if (type_id !== '') return "the project's shares of this type";
  return user_id === '' ? "the project's shares" : "the user's shares in this project";
}

/** For an account that already counts the share. Each refusal starts with Manila's words, which scripts look for. */
export function overQuota({ holder, limits, used }: Account, sizeGb: number, isNew: boolean): Refusal | undefined {
  if (sizeGb > ceilingOf(limits.per_share_gigabytes)) {
    return tooLarge(
      `Requested share size ${sizeGb} is larger than maximum allowed limit ${limits.per_share_gigabytes}.`,
    );
  }
  if (used.gigabytes > ceilingOf(limits.gigabytes)) {
    // Manila gives an extend another status than a create.
    return (isNew ? tooLarge : forbidden)(
      'Requested share exceeds allowed project/user or share type gigabytes quota. ' +
        `It would bring ${whose(holder)} to ${used.gigabytes} GiB, and the limit is ${limits.gigabytes}.`,
    );
  }
  if (isNew && used.shares > ceilingOf(limits.shares)) {
    return tooLarge(
      `Maximum number of shares allowed (${limits.shares}) either per project/user or share type quota is exceeded. ` +
        `The limit is on ${whose(holder)}.`,
    );
  }
  return undefined;
}
