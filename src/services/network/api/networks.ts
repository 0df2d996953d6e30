import { sql } from 'kysely';
import { Type, type Static } from 'typebox';
import { groupBy } from '../../../base/collections.ts';
import { closed, nullable } from '../../../http/index.ts';
import { flag } from '../../../store/index.ts';
import { targetOn } from '../access.ts';
import { devicesInheriting, type ChangeDemands } from '../db/demands.ts';
import { networkChanged } from '../db/network-changes.ts';
import { checkNetworkChange, deleteNetwork, reserveSegment } from '../db/networks.ts';
import { defaultPolicyOf } from '../db/qos.ts';
import { touchRoutersOn } from '../db/routers.ts';
import { selectByIds } from '../db/standard.ts';
import { tables, type NetworkAccess, type NetworkRow } from '../db/tables.ts';
import { invalidInput } from '../model/errors.ts';
import { NETWORK_TYPES, checkSegment, chooseMtu, type Segment } from '../model/segment.ts';
import type { NetworkSettings } from '../options.ts';
import { deleteFloatingIp } from '../routing/additions.ts';
import type { Collection, Readable } from './collection.ts';
import { choosePolicy, policyReference } from './qos-policies.ts';
import { optionalBoolean, wholeNumber } from './schemas.ts';

type Row = NetworkRow & NetworkAccess & { status: string };

const networkBody = closed({
  admin_state_up: optionalBoolean,
  shared: optionalBoolean,
  'router:external': optionalBoolean,
  mtu: Type.Optional(wholeNumber),
  'provider:network_type': Type.Optional(Type.Enum(NETWORK_TYPES)),
  'provider:physical_network': Type.Optional(nullable(Type.String({ minLength: 1, maxLength: 64 }))),
  'provider:segmentation_id': Type.Optional(nullable(wholeNumber)),
  qos_policy_id: policyReference,
  port_security_enabled: optionalBoolean,
});

const PROJECT_SEGMENT: Segment = { network_type: 'geneve', physical_network: null, segmentation_id: null };

function segmentOf(body: Static<typeof networkBody>, base: Segment): Segment {
  const {
    'provider:network_type': network_type = base.network_type,
    'provider:physical_network': physical_network = base.physical_network,
    'provider:segmentation_id': id = base.segmentation_id,
  } = body;
  return { network_type, physical_network, segmentation_id: id === null ? null : Number(id) };
}

const mtuOf = ({ mtu }: Static<typeof networkBody>) => (mtu === undefined ? undefined : Number(mtu));

export const readableNetworks: Readable<Row> = {
  name: 'network',
  plural: 'networks',
  kind: 'Network',
  table: 'networks',
  source: sql`select n.*, n.project_id as network_project_id, cast('ACTIVE' as text) as status from networks n`,
  visibleTo: (projectId) => sql`r.project_id = ${projectId} or r.shared = 1 or r.external = 1`,
  target: (row) => targetOn(row, row.project_id),
  columns: {
    status: { column: 'status' },
    admin_state_up: { column: 'admin_state_up', type: 'boolean' },
    shared: { column: 'shared', type: 'boolean' },
    'router:external': { column: 'external', type: 'boolean' },
    mtu: { column: 'mtu', type: 'integer' },
    'provider:network_type': { column: 'network_type' },
    'provider:physical_network': { column: 'physical_network' },
    'provider:segmentation_id': { column: 'segmentation_id', type: 'integer' },
    qos_policy_id: { column: 'qos_policy_id' },
    port_security_enabled: { column: 'port_security_enabled', type: 'boolean' },
  },
  fixed: {
    is_default: { value: false, reason: 'Berth does not allocate topologies automatically' },
    availability_zone_hints: { value: [], reason: 'networks span every zone' },
    availability_zones: { value: [], reason: 'networks span every zone' },
  },
  async details(tx, rows) {
    const subnets = tables(tx).selectFrom('network_subnets').select(['id', 'network_id']).orderBy('ordinal');
    const ids = rows.map((row) => row.id);
    const found = await selectByIds(ids, (batch) => subnets.where('network_id', 'in', batch).execute());
    const byNetwork = groupBy(found, (subnet) => subnet.network_id);
    return (row) => ({ subnets: byNetwork.get(row.id)?.map((subnet) => subnet.id) ?? [] });
  },
};

export const networkCollection = (
  settings: NetworkSettings,
  changeDemands: ChangeDemands,
): Collection<Row, typeof networkBody, typeof networkBody> => ({
  ...readableNetworks,
  createBody: networkBody,
  updateBody: networkBody,

  async create(tx, { caller, body, standard, authorize }) {
    const access = { shared: flag(body.shared ?? false), external: flag(body['router:external'] ?? false) };
    authorize(targetOn({ ...access, network_project_id: standard.project_id }, standard.project_id));
    const wanted = segmentOf(body, PROJECT_SEGMENT);
    if (!body['provider:network_type'] && (wanted.physical_network ?? wanted.segmentation_id) !== null) {
      throw invalidInput('provider:network_type is required with the other provider attributes');
    }
    checkSegment(wanted);
    const mtu = chooseMtu(wanted.network_type, settings.global_physnet_mtu, mtuOf(body));
    const segment = await reserveSegment(tx, wanted);
    const qos_policy_id =
      (await choosePolicy(tx, caller, body.qos_policy_id)) ?? (await defaultPolicyOf(tx, standard.project_id));
    await tables(tx)
      .insertInto('networks')
      .values({
        ...standard,
        ...access,
        ...segment,
        mtu,
        qos_policy_id,
        port_security_enabled: flag(body.port_security_enabled ?? true),
        admin_state_up: flag(body.admin_state_up ?? true),
      })
      .execute();
    await networkChanged(tx, standard.id);
  },

  async update(tx, row, body, caller) {
    const segment = segmentOf(body, row);
    const moved = (Object.keys(segment) as (keyof Segment)[]).find((key) => segment[key] !== row[key]);
    if (moved) throw invalidInput(`provider:${moved} cannot be changed`);
    const wanted = mtuOf(body);
    const mtu = wanted === undefined ? row.mtu : chooseMtu(row.network_type, settings.global_physnet_mtu, wanted);
    await checkNetworkChange(tx, row, { shared: body.shared, external: body['router:external'], mtu });
    if (mtu !== row.mtu) await touchRoutersOn(tx, row.id);
    const qos_policy_id = await choosePolicy(tx, caller, body.qos_policy_id, row.qos_policy_id);
    const affected = qos_policy_id === row.qos_policy_id ? [] : await devicesInheriting(tx, row.id);
    await changeDemands(tx, affected, () =>
      tables(tx)
        .updateTable('networks')
        .set({
          mtu,
          qos_policy_id,
          admin_state_up: flag(body.admin_state_up ?? row.admin_state_up === 1),
          port_security_enabled: flag(body.port_security_enabled ?? row.port_security_enabled === 1),
          shared: flag(body.shared ?? row.shared === 1),
          external: flag(body['router:external'] ?? row.external === 1),
        })
        .where('id', '=', row.id)
        .execute(),
    );
    await networkChanged(tx, row.id);
  },

  async remove(tx, { id }) {
    const floatingIps = tables(tx).selectFrom('network_floating_ips').selectAll().where('floating_network_id', '=', id);
    for (const unused of await floatingIps.where('port_id', 'is', null).execute()) await deleteFloatingIp(tx, unused);
    await deleteNetwork(tx, id);
  },
});
