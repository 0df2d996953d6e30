// Why a cloud would refuse to move a server, whatever room it has.
import { own } from '../../base/collections.ts';
import { isBareMetal, requireResizable } from '../../services/compute/index.ts';
import { MOVING_STATUSES } from '../../snapshot/index.ts';
import { orRefusal, type Drain, type Mover } from './mover.ts';

export interface Obstacle {
  readonly code: string;
  readonly reason: string;
  readonly advice: string;
}

const ADVICE_BY_STATUS: Readonly<Record<string, string>> = {
  VERIFY_RESIZE: 'Confirm or revert that move.',
  ERROR: 'Mend it with a hard reboot or a rebuild, or delete it.',
  PAUSED: 'Unpause it.',
  SUSPENDED: 'Resume it.',
  RESCUE: 'Unrescue it.',
  SHELVED: 'Offload it, which frees its host.',
  SOFT_DELETED: 'Restore it, or force its deletion.',
};

function ofState({ rehearsal }: Drain, { guest: { status, host, spec } }: Mover): Obstacle | undefined {
  const source = rehearsal.host(host);
  if (isBareMetal(spec.flavor) || source?.report.hypervisor.type === 'ironic') {
    const advice = 'Create a server on another node, and delete this one.';
    return { code: 'bare-metal', reason: 'A bare-metal server cannot leave its node.', advice };
  }
  if (!source?.up) {
    const reason = `Host ${host} is down, and a move needs its disks.`;
    return { code: 'source-down', reason, advice: `Bring ${host} back.` };
  }
  if (status === 'ACTIVE' || status === 'SHUTOFF') return undefined;
  const advice = own(ADVICE_BY_STATUS, status) ?? 'Wait until it is ACTIVE or SHUTOFF.';
  return MOVING_STATUSES.has(status)
    ? { code: 'moving', reason: `A move is under way already: the status is ${status}.`, advice }
    : { code: 'status', reason: `The status is ${status}, and a move needs ACTIVE or SHUTOFF.`, advice };
}

function ofFlavor({ isBerth }: Drain, { guest, spec, newFlavor }: Mover): Obstacle | undefined {
  const old = guest.spec.flavor;
  if (!isBerth && [old, spec.flavor].some(({ extraSpecs }) => own(extraSpecs, 'accel:device_profile'))) {
    const advice = 'Create a server elsewhere, and delete this one.';
    return { code: 'accelerator', reason: 'Nova does not move a server whose flavor has an accelerator.', advice };
  }
  if (!newFlavor) return undefined;
  const refusal = orRefusal((): undefined => {
    requireResizable(old, spec.flavor, spec.image);
  });
  if (refusal === undefined) return undefined;
  const reason = `Flavor ${old.name} cannot become ${newFlavor.name}. ${refusal}`;
  const [disks, { minRamMb = 0, minDiskGb = 0 }] = [old, spec.image];
  const least = [
    Math.max(disks.rootGb, minDiskGb) > 0 && `${Math.max(disks.rootGb, minDiskGb)} GB of root disk`,
    disks.ephemeralGb > 0 && `${disks.ephemeralGb} GB of ephemeral disk`,
    minRamMb > 0 && `${minRamMb} MB of memory`,
  ].filter(Boolean);
  const sizes = least.length > 0 ? ` with at least ${least.join(' and ')}` : '';
  return { code: 'new-flavor', reason, advice: `Map ${old.name} to a virtual flavor${sizes}, or leave it unmapped.` };
}

/** A member may only join others. Nova counts the server itself among them, so there even a lone one is held. */
function ofGroup({ rehearsal, sources, isBerth }: Drain, { guest }: Mover): Obstacle | undefined {
  const { group } = guest.spec;
  if (group?.policy !== 'affinity') return undefined;
  const members = rehearsal.membersOf(group.id);
  if (members.some(({ status }) => MOVING_STATUSES.has(status))) {
    const reason = 'Another member of its affinity group is being moved.';
    return { code: 'moving', reason, advice: 'Confirm or revert that move.' };
  }
  if (members.some(({ host }) => !sources.has(host)) || (isBerth && members.length === 1)) return undefined;
  return {
    code: 'affinity',
    reason: 'A member of an affinity group may only move to a host of that group, and all of those are being emptied.',
    advice: 'Delete the server group, which frees its members, or create them anew elsewhere.',
  };
}

export const obstacleOf = (drain: Drain, mover: Mover): Obstacle | undefined =>
  ofState(drain, mover) ?? ofFlavor(drain, mover) ?? ofGroup(drain, mover);
