import { clip, plural } from '../../base/text.ts';
import type { Change, SizeField } from './fix.ts';

const AMOUNTS: Readonly<Record<SizeField, (amount: number) => string>> = {
  vcpus: (amount) => plural(amount, 'vCPU'),
  ram_mb: (amount) => `${amount} MB of memory`,
  root_gb: (amount) => `${amount} GB of root disk`,
  ephemeral_gb: (amount) => `${amount} GB of ephemeral disk`,
  swap_mb: (amount) => `${amount} MB of swap`,
};

function clauseOf(change: Change): string {
  switch (change.kind) {
    case 'drop-image-property':
      return `drop the image property ${clip(change.key)}=${clip(change.value)}`;
    case 'drop-extra-spec':
      return `drop the extra spec ${clip(change.key)}=${clip(change.value)}`;
    case 'shrink':
      return `ask for ${AMOUNTS[change.field](change.to)} instead of ${change.from}`;
    case 'use-flavor':
      return `use the flavor ${clip(change.name)}`;
    case 'use-zone':
      return `ask for zone ${clip(change.zone)}`;
    case 'leave-group':
      return `leave the server group ${change.group}`;
    case 'drop-hint':
      return `drop the hint ${clip(change.hint)}`;
    case 'any-host':
      return 'let the scheduler choose the host';
    case 'drop-bandwidth':
      return `do without the minimum bandwidth of ${change.label}`;
    case 'drop-network':
      return `do without network ${clip(change.label)}`;
    case 'lower-count':
      return `ask for ${plural(change.to, 'server')} instead of ${change.from}`;
    case 'enable-host':
      return `enable host ${change.host}`;
    case 'bring-back-host':
      return `bring host ${change.host} back up`;
    case 'move-server':
      return `move server ${clip(change.name)} from ${change.from} to ${change.to}`;
  }
}

export function sentenceOf(changes: readonly Change[]): string {
  const text = changes
    .map(clauseOf)
    .map((clause, at) => (at === 0 ? clause : `${at === changes.length - 1 ? ', and' : ','} ${clause}`))
    .join('');
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
