import type { FixesView } from '../app/fixes/routes.ts';
import { messageOf } from '../base/errors.ts';
import type { CloudClient } from './cloud-client/index.ts';

function linesOf({ state, scope, fixes, cut_short }: FixesView): string[] {
  if (state === 'nothing-to-fix') return [];
  if (state === 'fits-now') return ['', 'The same request would fit now. Make it again.'];
  const none =
    scope === 'cloud'
      ? 'No small change to the request or to the cloud was found that would make it fit.'
      : 'No small change to the request was found that would make it fit. An operator may be able to make room.';
  return [
    '',
    fixes.length === 0
      ? none
      : `On the cloud as it is now, ${fixes.length > 1 ? 'any one of these' : 'this'} would make it fit`,
    ...fixes.map(({ summary }, at) => `  ${at + 1}. ${summary}`),
    ...(cut_short ? ['The search was cut short, so it may have missed a fix.'] : []),
  ];
}

/** What to add to the explanation of a server that found no host. It never fails, since that must still be shown. */
export async function fixesFor(cloud: CloudClient, id: string): Promise<{ body: object; lines: string[] }> {
  try {
    const fixes = await cloud.request<FixesView>('berth', 'GET', `/v1/decisions/${id}/fixes`);
    return { body: { fixes }, lines: linesOf(fixes) };
  } catch (error) {
    const cause = messageOf(error);
    return { body: { fixes_error: cause }, lines: ['', `Fixes could not be looked for: ${cause}`] };
  }
}
