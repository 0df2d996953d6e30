import { Type } from 'typebox';
import { notFound } from '../../../../base/errors.ts';
import { clip } from '../../../../base/text.ts';
import { textMap, type Caller, type CallerRequest } from '../../../../http/index.ts';
import type { ReadTx } from '../../../../store/index.ts';
import type { TypeRow } from '../../db/tables.ts';
import { findVisibleType } from '../../db/types.ts';
import { MOST_SPECS } from '../../model/extra-specs.ts';

export const extraSpecs = textMap(
  Type.String({ minLength: 1, maxLength: 255 }),
  Type.Union([Type.String({ maxLength: 255 }), Type.Boolean(), Type.Number()]),
  { maxProperties: MOST_SPECS },
);

export async function getType(tx: ReadTx, caller: Caller, idOrName: string): Promise<TypeRow> {
  const type = await findVisibleType(tx, caller, idOrName);
  if (!type) throw notFound(`Share type ${clip(idOrName)} could not be found.`);
  return type;
}

export const typeInPath = (tx: ReadTx, { caller, params }: CallerRequest<':id'>): Promise<TypeRow> =>
  getType(tx, caller, params.id);
