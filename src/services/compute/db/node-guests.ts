// What the fleet's desired state is to a hypervisor: the server that each bare-metal node should be running.
import type { GuestSpec } from '../../../protocol/guest.ts';
import {
  among,
  flag,
  tablesOf,
  type Flag,
  type Keys,
  type ReadTx,
  type Schema,
  type WriteTx,
} from '../../../store/index.ts';

export interface NodeGuest {
  readonly host: string;
  /** What the node last reached or, until it is deployed, what it was first asked for. */
  readonly spec: GuestSpec;
  readonly isDeployed: boolean;
  /** What the operation that is under way will reach if it succeeds. */
  readonly pending: GuestSpec | null;
}

const tables = tablesOf<{
  node_guests: { host: string; server_id: string; spec: string; deployed: Flag; pending: string | null };
}>();

export const nodeGuestSchema: Schema = {
  owner: 'compute.node-guests',
  migrations: [
    () => `create table node_guests (
      host ctext primary key,
      server_id ctext not null unique,
      spec ctext not null,
      deployed integer not null,
      pending ctext
    );`,
  ],
};

export async function nodeGuests(
  tx: ReadTx,
  match: { host?: string; server_id?: Keys | undefined } = {},
): Promise<NodeGuest[]> {
  const rows = await tables(tx)
    .selectFrom('node_guests')
    .selectAll()
    .where(among('host', match.host))
    .where(among('server_id', match.server_id))
    .execute();
  return rows.map(({ host, spec, deployed, pending }) => ({
    host,
    spec: JSON.parse(spec) as GuestSpec,
    isDeployed: deployed === 1,
    pending: pending === null ? null : (JSON.parse(pending) as GuestSpec),
  }));
}

export async function saveNodeGuest(tx: WriteTx, { host, spec, isDeployed, pending }: NodeGuest): Promise<void> {
  const row = {
    server_id: spec.id,
    spec: JSON.stringify(spec),
    deployed: flag(isDeployed),
    pending: pending && JSON.stringify(pending),
  };
  await tables(tx)
    .insertInto('node_guests')
    .values({ ...row, host })
    .onConflict((existing) => existing.column('host').doUpdateSet(row))
    .execute();
}

export async function deleteNodeGuest(tx: WriteTx, host: string): Promise<void> {
  await tables(tx).deleteFrom('node_guests').where('host', '=', host).execute();
}
