import { conflict, notFound, type Refusal } from '../../../base/errors.ts';
import { newHexId } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { tablesOf, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { nameKey } from '../model/names.ts';
import { tables, type NamedRow, type ProjectRow, type RoleRow, type UserRow } from './schema.ts';

type TableName = 'identity_users' | 'identity_projects' | 'identity_roles';

const namedTables = tablesOf<Record<TableName, NamedRow>>();

export const missing = (noun: string, id: string): Refusal => notFound(`Could not find ${noun}: ${clip(id)}.`);

/** Rows that have an id and a unique name. */
class NamedTable<Row extends NamedRow> {
  readonly #table: TableName;
  readonly #noun: string;

  constructor(table: TableName, noun: string) {
    this.#table = table;
    this.#noun = noun;
  }

  /** All of them in order of name, or the one with this name. */
  async list(tx: ReadTx, name?: string): Promise<Row[]> {
    const all = namedTables(tx).selectFrom(this.#table).selectAll().orderBy('name_key');
    return (await (name === undefined ? all : all.where('name_key', '=', nameKey(name))).execute()) as Row[];
  }

  async named(tx: ReadTx, name: string): Promise<Row | undefined> {
    return (await this.list(tx, name))[0];
  }

  async find(tx: ReadTx, id: string): Promise<Row | undefined> {
    const row = await namedTables(tx).selectFrom(this.#table).selectAll().where('id', '=', id).executeTakeFirst();
    return row as Row | undefined;
  }

  /** Throws a 404 refusal if there is none. */
  async get(tx: ReadTx, id: string): Promise<Row> {
    const row = await this.find(tx, id);
    if (!row) throw missing(this.#noun, id);
    return row;
  }

  async insert(tx: WriteTx, values: Omit<Row, 'id' | 'name_key'>, id = newHexId()): Promise<Row> {
    const row = await this.#withFreeName(tx, { ...values, id } as Row);
    await namedTables(tx).insertInto(this.#table).values(row).execute();
    return row;
  }

  async update(tx: WriteTx, changed: Row): Promise<Row> {
    const row = await this.#withFreeName(tx, changed);
    await namedTables(tx)
      .updateTable(this.#table)
      .set(row as NamedRow)
      .where('id', '=', row.id)
      .execute();
    return row;
  }

  async delete(tx: WriteTx, id: string): Promise<void> {
    await namedTables(tx).deleteFrom(this.#table).where('id', '=', id).execute();
  }

  async #withFreeName(tx: ReadTx, row: Row): Promise<Row> {
    const holder = await this.named(tx, row.name);
    if (holder && holder.id !== row.id) throw conflict(`A ${this.#noun} named ${holder.name} already exists.`);
    return { ...row, name: row.name.trim(), name_key: nameKey(row.name) };
  }
}

export const users = new NamedTable<UserRow>('identity_users', 'user');
export const projects = new NamedTable<ProjectRow>('identity_projects', 'project');
export const roles = new NamedTable<RoleRow>('identity_roles', 'role');

export async function forgetDefaultProject(tx: WriteTx, projectId: string): Promise<void> {
  await tables(tx)
    .updateTable('identity_users')
    .set({ default_project_id: null })
    .where('default_project_id', '=', projectId)
    .execute();
}
