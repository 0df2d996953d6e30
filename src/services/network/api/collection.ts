import type { RawBuilder, SqlBool } from 'kysely';
import type { Static, TObject } from 'typebox';
import { badRequest } from '../../../base/errors.ts';
import type { Caller, CallerRequest, Target } from '../../../http/index.ts';
import type { Database, ReadTx, WriteTx } from '../../../store/index.ts';
import type { ResourceTable, StandardRow } from '../db/tables.ts';

export type Condition = RawBuilder<SqlBool>;

export type Attributes = Record<string, unknown>;

/** An attribute that is one column, and so can be shown, filtered on and sorted by. */
export interface Column<Row> {
  readonly column: keyof Row & string;
  /** The default is text. */
  readonly type?: 'integer' | 'boolean' | 'time';
  /** Turns a filter's text into the stored spelling, or throws a 400 refusal. */
  readonly canonical?: (text: string) => string;
}

/** An attribute of a feature that Berth lacks. It always has `value`, and a request for another gets `reason`. */
export interface Fixed {
  readonly value: unknown;
  readonly reason: string;
}

/** How one kind of resource is found and shown. Its id, owner, name, description, times and tags come for free. */
export interface Readable<Row extends StandardRow> {
  /** As in bodies and policy rules: `security_group`. */
  readonly name: string;
  /** As in bodies. The path has hyphens for its underscores. */
  readonly plural: string;
  /** Below `/v2.0`, where that is not the plural. */
  readonly path?: string;
  /** As in error types: `SecurityGroup`. */
  readonly kind: string;
  readonly table: ResourceTable;
  /** A query that gives one `Row` for each resource. Conditions call it `r`. */
  readonly source: RawBuilder<Row>;
  /** What most resources have, and this one does not. */
  readonly lacks?: readonly ('name' | 'tags' | 'update')[];
  /** The rows that exist as far as a project that is not an admin can tell. */
  visibleTo(projectId: string): Condition;
  target(row: Row): Target;
  readonly columns: Readonly<Record<string, Column<Row>>>;
  readonly fixed: Readonly<Record<string, Fixed>>;
  /** Filters that are not one column. Each gets every value of its parameter. */
  readonly filters?: Readonly<Record<string, (values: readonly string[]) => Condition>>;
  /** Loads the other attributes, for a whole page at once. */
  details(tx: ReadTx, rows: readonly Row[]): Promise<(row: Row) => Attributes>;
}

/** Holds the reply until something that follows the commit has ended. If that rejects, so does the request. */
export type AwaitLater = (pending: (() => Promise<void>) | undefined) => void;

/** For a resource whose backend may decline it after the commit, so that several could not be all or nothing. */
export const oneAtATime = (label: string) => (): never => {
  throw badRequest(`${label} are made one at a time.`, 'BadRequest');
};

export interface Creation<Body> {
  readonly caller: Caller;
  readonly body: Body;
  /** The new resource's standard columns, to be inserted with its own. */
  readonly standard: StandardRow;
  /** Enforces the create rules. Call it before anything else can refuse. */
  readonly authorize: (target: Target) => void;
  readonly awaitLater: AwaitLater;
}

/** All that `collectionRoutes` needs to serve a kind of resource by Neutron's conventions. */
export interface Collection<
  Row extends StandardRow,
  Create extends TObject,
  Update extends TObject,
> extends Readable<Row> {
  /** The accepted attributes, beyond the standard and the fixed ones. */
  readonly createBody: Create;
  readonly updateBody: Update;
  /** Makes what every list must show. */
  beforeList?(db: Database, request: CallerRequest): Promise<void>;
  /** Refuses what is wrong only in the items of one request together. */
  checkBulk?(bodies: readonly Static<Create>[]): void;
  create(tx: WriteTx, creation: Creation<Static<Create>>): Promise<void>;
  /** Policy has passed, and the name, description and revision are seen to. */
  update(tx: WriteTx, row: Row, body: Static<Update>, caller: Caller, awaitLater: AwaitLater): Promise<void>;
  remove(tx: WriteTx, row: Row, caller: Caller, awaitLater: AwaitLater): Promise<void>;
}

const STANDARD_COLUMNS: Readonly<Record<string, Column<StandardRow>>> = {
  id: { column: 'id' },
  name: { column: 'name' },
  description: { column: 'description' },
  project_id: { column: 'project_id' },
  tenant_id: { column: 'project_id' },
  revision_number: { column: 'revision_number', type: 'integer' },
  created_at: { column: 'created_at', type: 'time' },
  updated_at: { column: 'updated_at', type: 'time' },
};

/** Leaves out the attributes that a resource lacks. */
export const withoutLacking = <Table extends object>({ lacks = [] }: Pick<Readable<never>, 'lacks'>, table: Table) =>
  Object.fromEntries(Object.entries(table).filter(([name]) => !lacks.some((lacking) => lacking === name))) as Table;

export const columnsOf = <Row extends StandardRow>(collection: Readable<Row>): Record<string, Column<Row>> => ({
  ...withoutLacking(collection, STANDARD_COLUMNS),
  ...collection.columns,
});

export const pathOf = ({ plural, path }: Pick<Readable<never>, 'plural' | 'path'>): string =>
  `/v2.0/${path ?? plural.replaceAll('_', '-')}`;
