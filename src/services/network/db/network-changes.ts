import type { WriteTx } from '../../../store/index.ts';
import { mark, markPortsOn } from './marks.ts';

/** Call when a network or one of its subnets is changed. What lies on it takes its MTU, state and DHCP from there. */
export async function networkChanged(tx: WriteTx, id: string): Promise<void> {
  if (await mark(tx, 'network', id)) await markPortsOn(tx, id);
}
