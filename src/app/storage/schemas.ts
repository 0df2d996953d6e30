import { decisionSchema } from '../../decisions/index.ts';
import { fleetSchemas } from '../../fleet/index.ts';
import { journalSchema, outboxSchema } from '../../saga/index.ts';
import { baremetalSchemas } from '../../services/baremetal/index.ts';
import { computeSchemas } from '../../services/compute/index.ts';
import { identitySchema } from '../../services/identity/index.ts';
import { imageSchema } from '../../services/image/index.ts';
import { networkSchema } from '../../services/network/index.ts';
import { placementSchemas } from '../../services/placement/index.ts';
import { shareSchema } from '../../services/share/index.ts';
import { cloudIdSchema, type Schema } from '../../store/index.ts';
import { modeSchema } from '../mode.ts';
import { onceSchema } from '../once.ts';
import { twinSchema } from '../twin/ledger.ts';

/** Every module's tables. A database with any others is taken for a newer Berth's. */
export const allSchemas: readonly Schema[] = [
  modeSchema,
  cloudIdSchema,
  onceSchema,
  twinSchema,
  journalSchema,
  outboxSchema,
  decisionSchema,
  ...fleetSchemas,
  identitySchema,
  ...placementSchemas,
  imageSchema,
  networkSchema,
  ...baremetalSchemas,
  shareSchema,
  ...computeSchemas,
];
