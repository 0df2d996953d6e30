import type { Finding } from '../../../../audit/index.ts';
import { OperatorError } from '../../../../base/errors.ts';
import type { LaneWorld } from '../lane.ts';

export const startOvn: (deps: LaneWorld) => Promise<{ stop(): Promise<void>; audit(): Promise<Finding[]> }> = () =>
  Promise.reject(new OperatorError('This build has no OVN backend. Leave out the [ovn] section.'));
