import { sql } from 'kysely';
import { RESTORE_ADVICE, type Finding } from '../../../audit/index.ts';
import type { Database, ReadTx } from '../../../store/index.ts';
import { contains, formatAddress, parseAddress, type Range } from '../model/address.ts';
import { isAutoAddressed } from '../model/subnet.ts';
import { autoAddress, isHostOf } from './addresses.ts';
import { freeRanges } from './free-ranges.ts';
import { unusedRanges } from './subnets.ts';
import { tables, type SubnetRow } from './tables.ts';

/** The first value of `ranges` that `others` lacks. Both are in order. */
function firstUncovered(ranges: readonly Range[], others: readonly Range[]): bigint | undefined {
  let at = 0;
  for (const range of ranges) {
    for (let value = range.first; value <= range.last;) {
      while ((others[at]?.last ?? value) < value) at++;
      const other = others[at];
      if (!other || !contains(other, value)) return value;
      value = other.last + 1n;
    }
  }
  return undefined;
}

async function auditFreeRanges(tx: ReadTx, subnet: SubnetRow): Promise<Finding[]> {
  const [free, unused] = [await freeRanges(tx, subnet.id), await unusedRanges(tx, subnet)];
  const report = (kind: string, value: bigint | undefined, fault: string): Finding[] =>
    value === undefined
      ? []
      : [
          {
            kind,
            resource: subnet.id,
            message: `${formatAddress(subnet.ip_version, value)} ${fault}.`,
            advice: RESTORE_ADVICE,
          },
        ];
  return [
    ...report('leaked-address', firstUncovered(unused, free), `in ${subnet.cidr} is neither free nor on a port`),
    ...report('wrongly-free-address', firstUncovered(free, unused), 'is listed as free, but is in use or in no pool'),
  ];
}

async function auditAddresses(tx: ReadTx, subnet: SubnetRow): Promise<Finding[]> {
  const rows = await tables(tx)
    .selectFrom('network_addresses as a')
    .innerJoin('network_ports as p', 'p.id', 'a.port_id')
    .select(['a.address', 'p.id', 'p.network_id', 'p.mac_address', 'p.role'])
    .where('a.subnet_id', '=', subnet.id)
    .execute();
  function faultOf({ address, network_id, mac_address, role }: (typeof rows)[number]): string | undefined {
    if (network_id !== subnet.network_id) return 'is from a subnet of another network';
    if (!isHostOf(subnet, parseAddress(address))) return `is not a host address of ${subnet.cidr}`;
    return isAutoAddressed(subnet) && role !== 'router-interface' && address !== autoAddress(subnet, mac_address)
      ? 'does not match its MAC'
      : undefined;
  }
  return rows.flatMap((row) => {
    const fault = faultOf(row);
    if (fault === undefined) return [];
    return {
      kind: 'misplaced-address',
      resource: row.id,
      message: `The port's address ${row.address} ${fault}.`,
      advice: 'Give the port new fixed IPs.',
    };
  });
}

async function auditBindings(tx: ReadTx): Promise<Finding[]> {
  const rows = await tables(tx)
    .selectFrom('network_ports as p')
    .leftJoin('network_port_bindings as b', (join) => join.onRef('b.port_id', '=', 'p.id').on('b.active', '=', 1))
    .select(['p.id', (row) => row.fn.count<number>('b.port_id').as('bindings')])
    .groupBy(['p.id', 'p.status', 'p.role'])
    .having(sql<boolean>`count(b.port_id) <> 1 or (p.status = 'ACTIVE' and p.role is null and max(b.host) = '')`)
    .execute();
  return rows.map(({ id, bindings }) => ({
    kind: 'broken-binding',
    resource: id,
    message: bindings === 1 ? 'The port is ACTIVE but has no host.' : `The port has ${bindings} active bindings.`,
    advice: 'Delete the port, or bind it to its host again.',
  }));
}

/** Reads each subnet in a transaction of its own, so that other reads get their turn in between. */
export async function audit(db: Database): Promise<Finding[]> {
  const findings = [await db.read(auditBindings)];
  for (const { id } of await db.read((tx) => tables(tx).selectFrom('network_subnets').select('id').execute())) {
    findings.push(
      await db.read(async (tx) => {
        const subnet = await tables(tx)
          .selectFrom('network_subnets')
          .selectAll()
          .where('id', '=', id)
          .executeTakeFirst();
        return subnet ? [...(await auditFreeRanges(tx, subnet)), ...(await auditAddresses(tx, subnet))] : [];
      }),
    );
  }
  return findings.flat();
}
