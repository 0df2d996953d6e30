import { Refusal, badRequest } from '../../../base/errors.ts';
import type { CallerRequest } from '../../../http/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import type { StandardRow } from '../db/tables.ts';
import type { Readable } from './collection.ts';
import { findVisible } from './reading.ts';

export type ResourceRequest = Omit<CallerRequest, 'params'> & { readonly params: { readonly id: string } };

function checkRevision({ headers }: ResourceRequest, row: StandardRow): void {
  const header = headers['if-match'];
  if (header === undefined) return;
  const [, wanted] = /^\s*revision_number=(\d{1,15})\s*$/.exec(header) ?? [];
  if (wanted === undefined) throw badRequest('The If-Match header must have the form revision_number=N.');
  if (Number(wanted) === row.revision_number) return;
  const message = `Constrained to ${wanted}, but the current revision is ${row.revision_number}.`;
  throw new Refusal(412, message, 'RevisionNumberConstraintFailed');
}

/** What the routes below `/PLURAL/:id` share. Each transaction finds the row anew, as it may have changed or gone. */
export function resourceAccess<Row extends StandardRow>(db: Database, collection: Readable<Row>) {
  const find = (tx: ReadTx, { caller, params }: ResourceRequest) => findVisible(tx, collection, caller, params.id);
  /** Honours `If-Match`. */
  async function toChange(tx: WriteTx, request: ResourceRequest): Promise<Row> {
    const row = await find(tx, request);
    checkRevision(request, row);
    return row;
  }
  return {
    toChange,
    /** The part of a route that asks `policy` about the resource. */
    guardedBy: (policy: string) => ({
      policy,
      load: (request: ResourceRequest) => db.read((tx) => find(tx, request)),
      target: (row: Row) => collection.target(row),
    }),
    read: <T>(request: ResourceRequest, body: (tx: ReadTx, row: Row) => Promise<T>) =>
      db.read(async (tx) => body(tx, await find(tx, request))),
    write: <T>(request: ResourceRequest, body: (tx: WriteTx, row: Row) => Promise<T>) =>
      db.write(async (tx) => body(tx, await toChange(tx, request))),
  };
}
