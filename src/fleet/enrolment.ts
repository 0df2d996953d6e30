// Join tokens and host credentials. Both are 256 random bits, so a plain hash keeps them safe at rest.
import { createHash, randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { conflict, forbidden, unauthorized } from '../base/errors.ts';
import { newUuid } from '../base/ids.ts';
import type { AgentReport } from '../protocol/host-report.ts';
import { DEFAULT_CELL } from '../protocol/names.ts';
import { purgeOf, type Database, type Purge, type ReadTx, type WriteTx } from '../store/index.ts';
import type { FleetContext } from './context.ts';
import { saveHosts, selectHosts } from './registry.ts';
import { tables, type HostRow } from './tables.ts';

const hashOf = (secret: string): string => createHash('sha256').update(secret).digest('hex');

export interface JoinTokenRequest {
  readonly cell?: string;
  readonly zone?: string;
  readonly host?: string;
  readonly seconds: number;
}

export async function issueJoinToken(tx: WriteTx, { cell, zone, host, seconds }: JoinTokenRequest) {
  const known = host === undefined ? undefined : await selectHosts(tx).where('name', '=', host).executeTakeFirst();
  if (known?.simulated) throw conflict(`Host ${known.name} is simulated, so no agent can join in its name.`);
  // Hexadecimal, so that no command line takes it for an option.
  const token = randomBytes(32).toString('hex');
  const terms = {
    cell: cell ?? known?.cell ?? DEFAULT_CELL,
    zone: zone ?? known?.zone ?? null,
    host: host ?? null,
    expires_at: tx.now + seconds * 1000,
  };
  await tables(tx)
    .insertInto('fleet_join_tokens')
    .values({ hash: hashOf(token), ...terms })
    .execute();
  return { token, ...terms };
}

export const joinTokenPurge = (db: Database): Purge =>
  purgeOf(db, 'fleet_join_tokens', ({ now }) => sql`expires_at <= ${now}`);

export function hostWithCredential(tx: ReadTx, credential: string): Promise<HostRow | undefined> {
  return tables(tx)
    .selectFrom('fleet_agents')
    .innerJoin('fleet_hosts', 'agent_id', 'id')
    .selectAll('fleet_hosts')
    .where('credential_hash', '=', hashOf(credential))
    .executeTakeFirst();
}

interface Joining {
  readonly protocol: number;
  readonly token: string;
  readonly credential: string;
  readonly name: string;
  readonly report: AgentReport;
}

/** A refusal rolls back, so it leaves the token good. */
export async function join(context: FleetContext, tx: WriteTx, joining: Joining): Promise<HostRow> {
  const { protocol, token, credential, name, report } = joining;
  const joined = await hostWithCredential(tx, credential);
  if (joined?.name === name) return joined;
  if (joined) throw conflict(`This agent has already joined, as host ${joined.name}.`);

  const terms = await tables(tx)
    .deleteFrom('fleet_join_tokens')
    .where('hash', '=', hashOf(token))
    .where('expires_at', '>', tx.now)
    .returningAll()
    .executeTakeFirst();
  if (!terms) throw unauthorized('The join token is wrong, used or expired. Make another with `berth host token`.');
  if (terms.host !== null && terms.host !== name) throw forbidden(`The join token is not for a host named ${name}.`);
  const known = await selectHosts(tx).where('name', '=', name).executeTakeFirst();
  if (known && (known.simulated || terms.host === null)) {
    const rejoin = known.simulated
      ? ''
      : ` If this is that host, use a token from \`berth host token --host ${name}\`.`;
    throw conflict(`There is already a host named ${name}. Choose another name with --name.${rejoin}`);
  }

  const id = known?.agent_id ?? newUuid();
  const agent = { credential_hash: hashOf(credential), protocol, last_seen_at: tx.now, down: 0 } as const;
  await tables(tx)
    .insertInto('fleet_agents')
    .values({ id, ...agent, hosts_revision: 0 })
    .onConflict((existing) => existing.column('id').doUpdateSet(agent))
    .execute();
  const declared = {
    name,
    cell: terms.cell,
    zone: terms.zone ?? undefined,
    report: { ...report, agentVersion: protocol },
  };
  const [row] = await saveHosts(context, tx, { id, simulated: false }, [declared], new Map(known && [[name, known]]));
  await context.presence.beat(tx, id);
  return row as HostRow;
}

export async function updateReport(
  context: FleetContext,
  tx: WriteTx,
  host: HostRow,
  { protocol, report }: Pick<Joining, 'protocol' | 'report'>,
): Promise<void> {
  const { name, cell, zone, agent_id: id } = host;
  await tables(tx).updateTable('fleet_agents').set({ protocol }).where('id', '=', id).execute();
  await context.presence.beat(tx, id);
  const declared = { name, cell, zone: zone ?? undefined, report: { ...report, agentVersion: protocol } };
  await saveHosts(context, tx, { id, simulated: false }, [declared], new Map([[name, host]]));
}
