import { Type } from 'typebox';
import { badRequest, conflict, notFound } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { closed, route, type Route } from '../../../http/index.ts';
import { flag, type Database, type ReadTx, type WriteTx } from '../../../store/index.ts';
import { portChanged } from '../db/port-status.ts';
import { UNBOUND, dropInactive, setActiveBinding, statusOf, vifTypeOn } from '../db/ports.ts';
import { revised } from '../db/standard.ts';
import { tables, type BindingRow, type PortRow } from '../db/tables.ts';
import { profileField, refuseWhileAttached, shownProfile, storedProfile, vnicTypeField } from './binding-fields.ts';
import { readablePorts } from './ports.ts';
import { resourceAccess } from './resource-access.ts';
import { identifier, ownerFields } from './schemas.ts';
import { shortListPage, shortListParameters, withFields, type ShortList } from './short-lists.ts';

const ALL = '/v2.0/ports/:id/bindings';
const ONE = `${ALL}/:host`;
const MAX_BINDINGS = 16;

const BINDINGS: ShortList = { plural: 'bindings', keys: ['host', 'status', 'vif_type', 'vnic_type'] };

const updateBody = closed({ host: Type.Optional(identifier), vnic_type: vnicTypeField, profile: profileField });
const createBody = closed({ ...updateBody.properties, ...ownerFields, host: identifier });

/** A port, with the host of its active binding. */
type BoundPort = PortRow & Pick<BindingRow, 'host'>;

const viewOf = (binding: BindingRow) => ({
  host: binding.host,
  status: binding.active === 1 ? 'ACTIVE' : 'INACTIVE',
  vif_type: binding.vif_type,
  vif_details: {},
  vnic_type: binding.vnic_type,
  profile: shownProfile(binding.port_id, binding),
});

const bindingsOf = (tx: ReadTx, { id }: PortRow): Promise<BindingRow[]> =>
  tables(tx).selectFrom('network_port_bindings').selectAll().where('port_id', '=', id).orderBy('host').execute();

async function findBinding(tx: ReadTx, port: PortRow, host: string): Promise<BindingRow> {
  const binding = (await bindingsOf(tx, port)).find((each) => each.host === host && host !== '');
  if (binding) return binding;
  throw notFound(`Binding for port ${port.id} for host ${clip(host)} could not be found.`, 'PortBindingNotFound');
}

function requireComputePort({ id, device_owner }: PortRow): void {
  if (device_owner.startsWith('compute:')) return;
  throw badRequest(`Port ${id} is not a compute port: its device_owner must start with "compute:".`, 'BadRequest');
}

/** A move may activate any binding of a server's port. */
function checkVnicType(port: PortRow, vnicType: string): void {
  if (vnicType !== UNBOUND.vnic_type) refuseWhileAttached(port, `its vnic type must stay ${UNBOUND.vnic_type}`);
}

async function revisePort(tx: WriteTx, port: BoundPort, host = port.host): Promise<void> {
  await tables(tx)
    .updateTable('network_ports')
    .set({ ...revised(tx), status: statusOf(host, port.admin_state_up === 1) })
    .where('id', '=', port.id)
    .execute();
  await portChanged(tx, port.id);
}

async function changeBinding(tx: WriteTx, port_id: string, host: string, changes: Partial<BindingRow>): Promise<void> {
  await tables(tx)
    .updateTable('network_port_bindings')
    .set(changes)
    .where((eb) => eb.and({ port_id, host }))
    .execute();
}

async function activate(tx: WriteTx, port: BoundPort, host: string): Promise<BindingRow> {
  requireComputePort(port);
  const binding = await findBinding(tx, port, host);
  if (binding.active === 1) {
    throw conflict(`Binding for port ${port.id} on host ${host} is already active.`, 'PortBindingAlreadyActive');
  }
  refuseWhileAttached(port, 'only a move of the server can change its host');
  await changeBinding(tx, port.id, port.host, { active: 0 });
  await changeBinding(tx, port.id, host, { active: 1 });
  // The binding of a port that was unbound has no host by which to name it.
  await dropInactive(tx, port.id, UNBOUND.host);
  await revisePort(tx, port, host);
  return { ...binding, active: 1 };
}

/** A port always has an active binding, so deleting that one leaves the port unbound. */
async function remove(tx: WriteTx, port: BoundPort, host: string): Promise<void> {
  const { active, vnic_type } = await findBinding(tx, port, host);
  if (active === 0) {
    await dropInactive(tx, port.id, host);
    return revisePort(tx, port);
  }
  refuseWhileAttached(port, 'its active binding cannot be deleted');
  await setActiveBinding(tx, port.id, { ...UNBOUND, vnic_type });
  await revisePort(tx, port, UNBOUND.host);
}

/** Neutron's `binding-extended`. */
export function bindingRoutes(db: Database): Route[] {
  const { guardedBy, read, write } = resourceAccess(db, readablePorts);
  const guarded = (policy: string) => ({ ...guardedBy(policy), query: [] });
  return [
    route({
      method: 'GET',
      path: ALL,
      ...guarded('get_port_binding'),
      query: shortListParameters(BINDINGS),
      handle: (request) =>
        read(request, async (tx, port) =>
          shortListPage(BINDINGS, (await bindingsOf(tx, port)).map(viewOf), request, ALL.replace(':id', port.id)),
        ),
    }),
    route({
      method: 'POST',
      path: ALL,
      ...guarded('create_port_binding'),
      status: 201,
      body: closed({ binding: createBody }),
      handle: (request) =>
        write(request, async (tx, port) => {
          const { host, vnic_type = UNBOUND.vnic_type, profile } = request.body.binding;
          requireComputePort(port);
          const others = await bindingsOf(tx, port);
          if (others.some((other) => other.host === host)) {
            throw conflict(`Binding for port ${port.id} on host ${host} already exists.`, 'PortBindingAlreadyExists');
          }
          if (others.length >= MAX_BINDINGS) throw conflict(`A port may have at most ${MAX_BINDINGS} bindings.`);
          checkVnicType(port, vnic_type);
          const blank = {
            ...UNBOUND,
            port_id: port.id,
            active: flag(false),
            vif_type: vifTypeOn(host),
            provider: null,
          };
          const binding = { ...blank, host, vnic_type, profile: storedProfile(profile, { port, binding: blank }) };
          await tables(tx).insertInto('network_port_bindings').values(binding).execute();
          await revisePort(tx, port);
          return { binding: viewOf(await findBinding(tx, port, host)) };
        }),
    }),
    route({
      method: 'GET',
      path: ONE,
      ...guarded('get_port_binding'),
      query: ['fields'],
      handle: (request) =>
        read(request, async (tx, port) => ({
          binding: withFields(viewOf(await findBinding(tx, port, request.params.host)), request.query),
        })),
    }),
    route({
      method: 'PUT',
      path: ONE,
      ...guarded('update_port_binding'),
      body: closed({ binding: updateBody }),
      handle: (request) =>
        write(request, async (tx, port) => {
          requireComputePort(port);
          const binding = await findBinding(tx, port, request.params.host);
          const { host = binding.host, vnic_type = binding.vnic_type, profile } = request.body.binding;
          if (host !== binding.host) throw badRequest('The host of a binding cannot change. Create another binding.');
          checkVnicType(port, vnic_type);
          if (binding.active === 1 && vnic_type !== binding.vnic_type) {
            throw conflict(`Port ${port.id} is bound to a host, so its vnic type cannot change.`, 'PortBound');
          }
          const changes = { vnic_type, profile: storedProfile(profile, { port, binding }) };
          await changeBinding(tx, port.id, host, changes);
          await revisePort(tx, port);
          return { binding: viewOf({ ...binding, ...changes }) };
        }),
    }),
    route({
      method: 'PUT',
      path: `${ONE}/activate`,
      ...guarded('activate'),
      // As in Neutron, the reply is the binding itself, with no key around it.
      handle: (request) => write(request, async (tx, port) => viewOf(await activate(tx, port, request.params.host))),
    }),
    route({
      method: 'DELETE',
      path: ONE,
      ...guarded('delete_port_binding'),
      handle: (request) => write(request, (tx, port) => remove(tx, port, request.params.host)),
    }),
  ];
}
