import { Type } from 'typebox';
import { groupBy } from '../../../base/collections.ts';
import { conflict } from '../../../base/errors.ts';
import { closed, route, type Route, type RuleTable } from '../../../http/index.ts';
import { CELL_NAME_RULE } from '../../../protocol/names.ts';
import { CELL_NAME, type Database } from '../../../store/index.ts';
import type { Cells } from '../db/cells.ts';
import { serversByCell } from '../db/mappings.ts';
import type { HostDirectory } from '../hosts/host-directory.ts';

export const cellRules: RuleTable = {
  'berth:cells:list': 'rule:context_is_admin',
  'berth:cells:create': 'rule:context_is_admin',
};

/** It leaves out the cell's connection, which may hold a password. */
export interface CellSummary {
  readonly name: string;
  readonly state: 'up' | 'down';
  readonly hosts: number;
  readonly servers: number;
}

/** Below `/berth`. */
export function cellRoutes({ db, cells, hosts }: { db: Database; cells: Cells; hosts: HostDirectory }): Route[] {
  async function summaries(): Promise<CellSummary[]> {
    const [down] = await Promise.all([cells.probe(), hosts.catchUp()]);
    const [names, servers] = await db.read(async (tx) => [await cells.names(tx), await serversByCell(tx)] as const);
    const members = groupBy(hosts.all(), ({ cell }) => cell);
    return names.map((name) => ({
      name,
      state: down.includes(name) ? 'down' : 'up',
      hosts: members.get(name)?.length ?? 0,
      servers: servers.get(name) ?? 0,
    }));
  }

  return [
    route({
      method: 'GET',
      path: '/v1/cells',
      summary: 'List the cells',
      policy: 'berth:cells:list',
      query: [],
      handle: async () => ({ cells: await summaries() }),
    }),
    route({
      method: 'POST',
      path: '/v1/cells',
      summary: 'Add a cell',
      policy: 'berth:cells:create',
      query: [],
      status: 201,
      body: closed({ cell: closed({ name: Type.String({ pattern: CELL_NAME.source, description: CELL_NAME_RULE }) }) }),
      async handle({ body }): Promise<{ cell: CellSummary }> {
        const { name } = body.cell;
        // Makes its tables. A cell whose database cannot be reached is not added.
        await cells.read(name, () => Promise.resolve());
        await db.write(async (tx) => {
          if ((await cells.names(tx)).includes(name)) throw conflict(`There is already a cell named ${name}.`);
          await cells.add(tx, [name]);
        });
        return { cell: { name, state: 'up', hosts: 0, servers: 0 } };
      },
    }),
  ];
}
