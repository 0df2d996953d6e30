import { Type } from 'typebox';
import { badRequest, notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { textMap, type Caller, type CallerRequest } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import type { TypeRow } from '../../db/tables.ts';
import { findVisibleType } from '../../db/types.ts';
import { MOST_SPECS, readSpecs, type SpecValue } from '../../model/extra-specs.ts';
import type { Pairs } from '../../model/share.ts';
import { faultOfSpec } from '../../scheduler/capabilities.ts';

export const extraSpecs = textMap(
  Type.String({ minLength: 1, maxLength: 255 }),
  Type.Union([Type.String({ maxLength: 255 }), Type.Boolean(), Type.Number()]),
  { maxProperties: MOST_SPECS },
);

/** Refuses now what would otherwise fail each share of the type. */
export function specsIn(given: Readonly<Record<string, SpecValue>>): Pairs {
  const specs = readSpecs(given);
  for (const [key, value] of Object.entries(specs)) {
    const fault = faultOfSpec(key, value);
    if (fault !== undefined) throw badRequest(fault);
  }
  return specs;
}

export async function getType(tx: ReadTx, caller: Caller, idOrName: string): Promise<TypeRow> {
  const type = await findVisibleType(tx, caller, idOrName);
  if (!type) throw notFound(`Share type ${clip(idOrName)} could not be found.`);
  return type;
}

export const typeInPath = (tx: ReadTx, { caller, params }: CallerRequest<':id'>): Promise<TypeRow> =>
  getType(tx, caller, params.id);
