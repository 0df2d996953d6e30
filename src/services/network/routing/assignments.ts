// An operator puts a router on a gateway host, or takes it off one.
import { conflict, notFound } from '../../../base/errors.ts';
import type { WriteTx } from '../../../store/index.ts';
import type { Change } from '../backends/outcomes.ts';
import { agentsOfRouter, gatewayOf, setRouterHosts } from '../db/agents.ts';
import type { AgentRow, RouterRow } from '../db/router-tables.ts';
import { reaches } from '../model/gateway-fit.ts';
import { requireProvider } from './drivers.ts';
import { editRouter, refuseWhileMoving } from './edits.ts';
import { recordHosts } from './gateways.ts';
import type { RoutingWorld } from './world.ts';

export type Assignment = (
  world: RoutingWorld,
  tx: WriteTx,
  row: RouterRow,
  agent: AgentRow,
) => Promise<Change | undefined>;

const invalidAgent = ({ id, host }: AgentRow, cause: string) =>
  notFound(`Agent ${id}, on ${host}, ${cause}.`, 'InvalidL3Agent');

/** The new host is the least preferred, so traffic stays where it is. Zone hints and the usual count do not bind it. */
export const assignRouter: Assignment = async (world, tx, row, agent) => {
  refuseWhileMoving(row);
  if (row.uses_gateways === 0) {
    const message = `Router ${row.id} belongs to provider ${row.provider}, which does not use gateway hosts.`;
    throw conflict(message, 'RouterDoesntSupportScheduling');
  }
  requireProvider(world, row);
  if (agent.gateway === 0) throw invalidAgent(agent, 'is not a gateway');
  if (agent.admin_state_up === 0) throw invalidAgent(agent, 'is disabled');
  const held = await agentsOfRouter(tx, row.id);
  if (held.includes(agent.id)) return undefined;
  if (row.ha === 0 && held.length > 0) {
    const message = `Router ${row.id} is not highly available, and is on agent ${held.join()}. Take it off that first.`;
    throw conflict(message, 'RouterHostedByL3Agent');
  }
  return editRouter(world, tx, row, {}, async (before) => {
    if (!reaches(gatewayOf(agent), before)) throw invalidAgent(agent, "has no link to the router's external network");
    await setRouterHosts(tx, row.id, [...held, agent.id]);
    await recordHosts(world, tx, row, 'assignment', 'an operator put the router on a gateway');
  });
};

/** This wakes no rescheduling, so that the operator can choose the next host. */
export const unassignRouter: Assignment = async (world, tx, row, agent) => {
  refuseWhileMoving(row);
  const held = await agentsOfRouter(tx, row.id);
  const left = held.filter((id) => id !== agent.id);
  if (left.length === held.length) return undefined;
  return editRouter(world, tx, row, {}, async () => {
    await setRouterHosts(tx, row.id, left);
    await recordHosts(world, tx, row, 'assignment', 'an operator took the router off a gateway');
  });
};
