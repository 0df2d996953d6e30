// Requests for a provision state or a power state. Each is checked, answered with 202, and then carried out.
import { Type, type Static } from 'typebox';
import { own } from '../../../base/collections.ts';
import { badRequest } from '../../../base/errors.ts';
import { clip } from '../../../base/text.ts';
import { closed, nullable, route, since, type Microversion, type Route } from '../../../http/index.ts';
import { getIdleNode } from '../db/nodes.ts';
import { POWER_TARGETS, stateAfter, type PowerTarget } from '../drivers/index.ts';
import { checkStart, type Verb } from '../model/lifecycle.ts';
import type { Json } from '../model/node.ts';
import type { Operations } from '../operations.ts';
import type { ServiceStep } from '../sagas/provisioning.ts';
import type { Transition } from '../transitions.ts';
import { checkInstanceTraits } from '../validation.ts';
import type { World } from '../world.ts';
import { onNode } from './access.ts';
import { recordingRefusal } from './refusals.ts';
import { requireVersion } from './shape.ts';
import { features } from './versions.ts';

const MAX_SERVICE_STEPS = 64;
const LONGEST_WAIT_SECONDS = 3_600;

const VERBS: Readonly<Record<string, readonly [Verb, Microversion]>> = {
  active: ['deploy', features.first],
  deleted: ['undeploy', features.first],
  manage: ['manage', features.manage],
  provide: ['provide', features.manage],
  abort: ['abort', features.abort],
  rescue: ['rescue', features.rescue],
  unrescue: ['unrescue', features.rescue],
  deploy: ['deploy', features.deployVerbs],
  undeploy: ['undeploy', features.deployVerbs],
  service: ['service', features.service],
};

const REFUSED_TARGETS: Readonly<Record<string, string>> = {
  inspect: 'inspection',
  clean: 'manual cleaning',
  adopt: 'adopting a running node',
  rebuild: 'rebuilding a node, as it writes no images',
  unhold: 'holding an operation',
};

const POWER_STEPS: Readonly<Record<string, PowerTarget>> = {
  power_on: 'power on',
  power_off: 'power off',
  reboot: 'rebooting',
};

const anything = Type.Optional(Type.Unknown());

const serviceStep = closed({
  interface: Type.Enum(['power', 'management', 'deploy', 'bios', 'raid', 'firmware', 'vendor']),
  step: Type.String({ minLength: 1, maxLength: 255 }),
  args: Type.Optional(Type.Record(Type.String(), Type.Unknown())),
});

const provisionBody = closed({
  target: Type.String({ maxLength: 64 }),
  configdrive: anything,
  rescue_password: since(features.rescue, nullable(Type.String({ maxLength: 1024 }))),
  service_steps: since(features.service, nullable(Type.Array(serviceStep, { maxItems: MAX_SERVICE_STEPS }))),
  clean_steps: anything,
  deploy_steps: anything,
  disable_ramdisk: anything,
  runbook: anything,
});

type ProvisionBody = Static<typeof provisionBody>;

function verbOf(target: string, version: Microversion): Verb {
  const [known, refused] = [own(VERBS, target), own(REFUSED_TARGETS, target)];
  if (refused) throw badRequest(`Berth does not support ${refused}.`);
  if (!known)
    throw badRequest(`The target "${clip(target)}" is unknown. Choose one of ${Object.keys(VERBS).join(', ')}.`);
  requireVersion(version, known[1], `The target ${target}`);
  return known[0];
}

function readServiceStep({ step, args = {} }: { readonly step: string; readonly args?: Json }): ServiceStep {
  const power = own(POWER_STEPS, step);
  if (power) {
    if (Object.keys(args).length > 0) throw badRequest(`The service step ${step} takes no args.`);
    return { power };
  }
  if (step !== 'wait') {
    throw badRequest(
      `Berth cannot run the service step ${clip(step)}: it has no agent on the node. It runs ${Object.keys(POWER_STEPS).join(', ')} and wait.`,
    );
  }
  const { seconds = 0, ...others } = args;
  if (
    typeof seconds === 'number' &&
    seconds >= 0 &&
    seconds <= LONGEST_WAIT_SECONDS &&
    Object.keys(others).length === 0
  ) {
    return { waitSeconds: seconds };
  }
  throw badRequest(`The service step wait takes one arg, seconds, from 0 to ${LONGEST_WAIT_SECONDS}.`);
}

function transitionOf(body: ProvisionBody, version: Microversion, userId: string): Transition {
  const verb = verbOf(body.target, version);
  for (const field of ['clean_steps', 'deploy_steps', 'disable_ramdisk', 'runbook'] as const) {
    if (body[field]) throw badRequest(`Berth does not support ${field}.`);
  }
  const fields = { configdrive: 'deploy', rescue_password: 'rescue', service_steps: 'service' } as const;
  for (const [field, owner] of Object.entries(fields) as [keyof typeof fields, Verb][]) {
    if (body[field] && verb !== owner) throw badRequest(`${field} is valid only with the target ${owner}.`);
  }
  if (verb === 'rescue' && !body.rescue_password?.trim())
    throw badRequest('The target rescue needs a rescue_password that is not blank.');
  if (verb === 'service') {
    if (!body.service_steps?.length) throw badRequest('The target service needs at least one of service_steps.');
    return { verb, userId, steps: body.service_steps.map(readServiceStep) };
  }
  if (verb !== 'deploy') return { verb, userId };
  if (body.configdrive && typeof body.configdrive !== 'string') {
    throw badRequest('Berth does not build config drives for nodes. Give a URL, or the image gzipped and in base64.');
  }
  return { verb, userId, isDescribed: Boolean(body.configdrive) };
}

export const stateRoutes = (world: World, operations: Operations): Route[] => [
  route({
    method: 'PUT',
    path: '/v1/nodes/:node/states/provision',
    status: 202,
    query: [],
    ...onNode(world.db, 'baremetal:node:set_provision_state'),
    body: provisionBody,
    async handle({ caller: { userId }, resource, body, version, signal, requestId }) {
      const transition = transitionOf(body, version, userId);
      const { verb } = transition;
      if (resource.reservation === null) checkStart(resource, verb);
      // These two must be able to start on a node whose settings are wrong, and say so in `last_error`.
      if (verb !== 'manage' && verb !== 'undeploy')
        await world.drivers.hardwareOf(resource).validate(resource, signal());
      const entry = { node_uuid: resource.uuid, user_id: userId, event_type: 'provisioning' };
      await recordingRefusal(world, entry, `${verb} the node`, async (tx) => {
        tx.requestId = requestId;
        const node = await getIdleNode(tx, resource.uuid);
        if (verb === 'deploy') checkInstanceTraits(node);
        const { configdrive } = body;
        const changes = { instance_info: { ...node.instance_info, configdrive } };
        await operations.transition(tx, configdrive ? await world.writer.change(tx, node, changes) : node, transition);
      });
    },
  }),
  route({
    method: 'PUT',
    path: '/v1/nodes/:node/states/power',
    status: 202,
    query: [],
    ...onNode(world.db, 'baremetal:node:set_power_state'),
    body: closed({
      target: Type.Enum(POWER_TARGETS),
      timeout: since(features.softPower, nullable(Type.Integer({ minimum: 1, maximum: LONGEST_WAIT_SECONDS }))),
    }),
    async handle({ caller: { userId }, resource, body: { target, timeout }, version, signal, requestId }) {
      if (target.startsWith('soft')) requireVersion(version, features.softPower, `The target ${target}`);
      await world.drivers.hardwareOf(resource).validate(resource, signal());
      await world.db.write(async (tx) => {
        tx.requestId = requestId;
        const order = { target, userId, timeoutSeconds: timeout ?? undefined };
        await operations.power(tx, await getIdleNode(tx, resource.uuid), order, {
          target_power_state: stateAfter(target),
        });
      });
    },
  }),
];
