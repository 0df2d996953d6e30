import { cellSchema } from './cells.ts';
import { flavorSchema } from './flavors.ts';
import { hostSchema } from './hosts.ts';
import { keyPairSchema } from './key-pairs.ts';
import { mappingSchema } from './mapping-table.ts';
import { moveSchema } from './moves.ts';
import { nodeGuestSchema } from './node-guests.ts';
import { quotaSchema } from './quota-tables.ts';
import { serverGroupSchema } from './server-groups.ts';
import { serverSchema } from './server-tables.ts';

export const computeSchemas = [
  cellSchema,
  flavorSchema,
  hostSchema,
  keyPairSchema,
  mappingSchema,
  moveSchema,
  nodeGuestSchema,
  quotaSchema,
  serverGroupSchema,
  serverSchema,
];
