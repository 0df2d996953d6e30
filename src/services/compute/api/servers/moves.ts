import { Type } from 'typebox';
import { badRequest, conflict } from '../../../../base/errors.ts';
import { newUuid } from '../../../../base/ids.ts';
import { clip } from '../../../../base/text.ts';
import { closed, nullable, route, since, type Caller, type CallerRequest, type Route } from '../../../../http/index.ts';
import { findFlavorFor, flavorSerial } from '../../db/flavors.ts';
import { specOf, updateMapping } from '../../db/mappings.ts';
import { findMove, insertMove } from '../../db/moves.ts';
import { requireVirtual } from '../../model/bare-metal.ts';
import { CROSS_CELL_RULE, GATE_ORIGINS, canMoveGuests, shutGate } from '../../model/cell-gates.ts';
import { requireResizable } from '../../model/flavor-fit.ts';
import type { Flavor } from '../../model/flavor.ts';
import { requireState } from '../../model/guest-change.ts';
import type { ComputeHost } from '../../model/host.ts';
import type { Move } from '../../model/move.ts';
import type { Departure } from '../../model/request-spec.ts';
import { powerOf, type Server } from '../../model/server.ts';
import { features } from '../versions.ts';
import { flavorIdOf, flavorRef } from './create-request.ts';
import type { Needs } from './dependencies.ts';
import { editable } from './fields.ts';
import { actionFor, ownerOf, type Located } from './lookup.ts';
import { serverAction, startOperation, type Accept } from './operations.ts';

const SAME_HOST_TRAIT = 'COMPUTE_SAME_HOST_COLD_MIGRATE';

const resizeBody = closed({ resize: closed({ flavorRef, 'OS-DCF:diskConfig': editable['OS-DCF:diskConfig'] }) });

const migrateBody = closed({
  migrate: nullable(
    closed({ host: since(features.migrateToHost, nullable(Type.String({ minLength: 1, maxLength: 255 }))) }),
  ),
});

interface Wish {
  /** Absent for a cold migration. */
  readonly flavor?: Flavor;
  readonly host?: string | undefined;
  readonly diskConfig?: Server['disk_config'] | undefined;
}

type Deps = Needs<
  | 'db'
  | 'cells'
  | 'clock'
  | 'settings'
  | 'lookup'
  | 'hosts'
  | 'quotas'
  | 'scheduler'
  | 'placement'
  | 'networks'
  | 'moves'
>;

/** Resize, cold migrate, confirm and revert. */
export function moveRoutes(deps: Deps): Route[] {
  const { db, cells, clock, settings, lookup, hosts, quotas, scheduler, placement, networks, moves } = deps;

  function workingHost(server: Server, action: string, name: string | null, which: string): ComputeHost {
    const host = hosts.named(name ?? '');
    if (!host?.up) throw conflict(`Cannot '${action}' instance ${server.id} while ${which} is down.`);
    return host;
  }

  function stayOf(source: ComputeHost, { flavor }: Wish): Departure['stay'] {
    const { index } = placement;
    const [allowed, origin] = flavor
      ? [settings.DEFAULT.allow_resize_to_same_host, 'allow_resize_to_same_host=false']
      : [index.traitsOf(index.slotOf(source.uuid) ?? -1).includes(SAME_HOST_TRAIT), `no trait ${SAME_HOST_TRAIT}`];
    return allowed ? { allowed } : { allowed, origin };
  }

  function departureOf(caller: Caller, server: Server, source: ComputeHost, wish: Wish): Departure {
    const gate = shutGate(caller.can(CROSS_CELL_RULE, ownerOf(server)), settings.upgrade_levels.compute, hosts.all());
    if (wish.host !== undefined) {
      const named = hosts.named(wish.host);
      if (!named) throw badRequest(`Compute host ${clip(wish.host)} could not be found.`);
      if (named === source) throw badRequest('Cannot migrate to the host where the server exists.');
      if (gate && named.cell !== source.cell)
        throw badRequest(`Compute host ${named.name} is in another cell, and ${GATE_ORIGINS[gate]}.`);
    }
    return { serverId: server.id, host: source.name, cell: source.cell, stay: stayOf(source, wish), gate };
  }

  function planMove(request: CallerRequest<':id'>, { server, mapping }: Located, wish: Wish): Accept {
    const { id } = server;
    const { flavor = server.flavor, host, diskConfig } = wish;
    const action = actionFor(request, id, wish.flavor ? 'resize' : 'migrate', clock.now());
    requireVirtual(server, wish.flavor ? 'resize' : 'migrate');
    requireState(server, action.name, ['active', 'stopped']);
    const source = workingHost(server, action.name, server.host, 'its host');
    if (!canMoveGuests(source))
      throw conflict(`Cannot '${action.name}' instance ${id}: the agent on its host is too old.`);
    if (wish.flavor) {
      const spec = specOf(mapping);
      requireResizable(spec.rootOnVolume ? { ...server.flavor, rootGb: 0 } : server.flavor, flavor, server.image);
      scheduler.validate({ ...spec, flavor });
    }
    const departure = departureOf(request.caller, server, source, wish);

    return async (tx, latest) => {
      if (latest.move_id !== null) return undefined;
      const moveId = newUuid();
      const seen = { fence: server.fence, power_state: server.power_state };
      const needsPlugging = networks.isReal && (await networks.portsOf(tx, [id])).length > 0;
      const input = { action, moveId, departure, host, diskConfig, needsPlugging, seen };
      const started = await moves.start.start(tx, id, input);
      if (!started) return undefined;
      // The larger of the two is charged until the move ends, so that quota can never refuse a revert.
      const larger = { vcpus: Math.max(latest.vcpus, flavor.vcpus), ramMb: Math.max(latest.ram_mb, flavor.ramMb) };
      await quotas.recharge(tx, latest, larger, { mayRefuse: true });
      await updateMapping(tx, id, { move_id: moveId, name: server.name });
      const shapeOf = async (of: Flavor, diskId: string) => ({
        flavor: of,
        flavorSerial: await flavorSerial(tx, of.id),
        diskId,
      });
      await insertMove(tx, {
        id: moveId,
        type: wish.flavor ? 'resize' : 'migration',
        status: 'pre-migrating',
        serverId: id,
        userId: action.userId,
        projectId: action.projectId,
        source: {
          host: source.name,
          cell: source.cell,
          zone: source.zone,
          ...(await shapeOf(server.flavor, server.disk_id)),
        },
        wanted: await shapeOf(flavor, newUuid()),
        terms: { departure, host, needsPlugging },
        destination: null,
        alternates: [],
        formerClaim: null,
        power: powerOf(server),
        images: {
          root: newUuid(),
          ...(server.flavor.ephemeralGb > 0 && { ephemeral: newUuid() }),
          ...(server.image.diskFormat === 'iso' && { cdrom: newUuid() }),
        },
        createdAt: action.at,
        updatedAt: action.at,
      });
      return started;
    };
  }

  async function startMove(request: CallerRequest<':id'>, wish: Wish): Promise<void> {
    await hosts.catchUp();
    await startOperation(deps, request, (located) => planMove(request, located, wish));
  }

  const endMove = (request: CallerRequest<':id'>, name: string, saga: Deps['moves']['confirm']): Promise<void> =>
    startOperation(deps, request, async ({ server }) => {
      requireState(server, name, ['resized']);
      const { source, id: moveId } = (await db.read((tx) => findMove(tx, server.move_id ?? ''))) as Move;
      workingHost(server, name, source.host, 'the host that it came from');
      // It would stop the guest, and only then find that the records cannot go back.
      if (saga === moves.revert && !cells.isUp(source.cell))
        throw conflict(`Cannot '${name}' instance ${server.id} while the cell that it came from is out of reach.`);
      const action = actionFor(request, server.id, name, clock.now());
      return async (tx, { move_id }) =>
        move_id === moveId ? saga.start(tx, server.id, { action, moveId }) : undefined;
    });

  return [
    route({
      ...serverAction(lookup, 'resize', 'servers:resize'),
      body: resizeBody,
      async handle(request) {
        const { caller, body, resource } = request;
        const wanted = flavorIdOf(body.resize);
        const viewer = { projectId: resource.server.project_id, isAdmin: caller.isAdmin };
        const flavor = await db.read((tx) => findFlavorFor(tx, wanted, viewer));
        if (!flavor) throw badRequest(`Invalid flavorRef provided: flavor ${clip(wanted)} could not be found.`);
        await startMove(request, { flavor, diskConfig: body.resize['OS-DCF:diskConfig'] });
      },
    }),
    route({
      ...serverAction(lookup, 'migrate', 'os-migrate-server:migrate'),
      body: migrateBody,
      async handle(request) {
        const host = request.body.migrate?.host ?? undefined;
        if (host !== undefined)
          request.caller.enforce('os_compute_api:os-migrate-server:migrate:host', ownerOf(request.resource.server));
        await startMove(request, { host });
      },
    }),
    route({
      ...serverAction(lookup, 'confirmResize', 'servers:confirm_resize'),
      status: 204,
      handle: (request) => endMove(request, 'confirmResize', moves.confirm),
    }),
    route({
      ...serverAction(lookup, 'revertResize', 'servers:revert_resize'),
      handle: (request) => endMove(request, 'revertResize', moves.revert),
    }),
  ];
}
