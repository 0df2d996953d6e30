import { path } from '../../api/http.ts';
import { sentenceCase } from '../../ui/format.ts';
import type { Tone } from '../../ui/marks.tsx';

type Words = Readonly<Partial<Record<string, string>>>;

const MOVE_STEPS: Words = {
  'copy-records': 'Copy the records, if it changes cell',
  switch: 'Switch over',
};

/** By the names in the journal. Whatever is not here is shown by its own name. */
const KINDS: Readonly<Partial<Record<string, { title: string; steps?: Words }>>> = {
  'server.boot': {
    title: 'Create',
    steps: {
      place: 'Choose a host',
      'enter-cell': 'Record it in its cell',
      spawn: 'Start it on the host',
      activate: 'Mark it active',
    },
  },
  'server.move': {
    title: 'Move',
    steps: {
      ...MOVE_STEPS,
      claim: 'Choose the new host',
      'leave-source': 'Stop it and save its disks',
      'enter-target': 'Set it up on the new host',
      settle: 'Offer to confirm or revert',
    },
  },
  'server.confirm-move': { title: 'Confirm move', steps: { 'clear-source': 'Clear the old host' } },
  'server.revert-move': {
    title: 'Revert move',
    steps: {
      ...MOVE_STEPS,
      'leave-target': 'Stop it on the new host',
      'enter-source': 'Restore it on the old host',
      'clear-target': 'Clear the new host',
    },
  },
  'server.change-guest': { title: 'Power or rebuild', steps: { apply: 'Change it on the host' } },
  'server.delete': {
    title: 'Delete',
    steps: {
      'confirm-move': 'Confirm any open move',
      'remove-guest': 'Remove it from the host',
      'mark-deleted': 'Mark it deleted',
      release: 'Free its quota and addresses',
    },
  },
  'router-addition': { title: 'Change' },
  'router-move': { title: 'Change driver' },
};

export const titleOf = (kind: string): string => KINDS[kind]?.title ?? sentenceCase(kind.slice(kind.indexOf('.') + 1));

export const stepOf = (kind: string, step: string): string =>
  KINDS[kind]?.steps?.[step] ?? (step === 'settle' ? 'Finish' : sentenceCase(step));

const RESOURCES: readonly (readonly [RegExp, noun: string, list?: string])[] = [
  [/^server\./, 'Server', '/servers'],
  [/^share\.discard/, 'Volume'],
  [/^share\./, 'Share', '/shares'],
  [/^baremetal\./, 'Node', '/nodes'],
  [/^router-move$/, 'Router', '/routers'],
  // Its resource is the change itself.
  [/^router-/, 'Router change'],
];

export function resourceOf({ name, resource_id }: { name: string; resource_id: string }) {
  const [, noun = 'Resource', list] = RESOURCES.find(([pattern]) => pattern.test(name)) ?? [];
  return { noun, href: list && list + path`/${resource_id}` };
}

/** `stuck` and `failing` are the states that a retry can help. */
export function standingOf({ status, attempts }: { status: string; attempts: number }): { value: string; tone: Tone } {
  if (status === 'stuck') return { value: status, tone: 'bad' };
  if (attempts > 0) return { value: 'failing', tone: 'warn' };
  return { value: status, tone: ({ done: 'good', undone: 'warn' } as const)[status] ?? 'info' };
}
