import type { Audited } from '../../audit/index.ts';
import type { Clock } from '../../base/clock.ts';
import type { Log } from '../../base/log.ts';
import type { Settings } from '../../base/options.ts';
import type { Api, Route } from '../../http/index.ts';
import type { Sagas } from '../../saga/index.ts';
import { migrate, type Database, type Purge } from '../../store/index.ts';
import type { Networks } from '../network/index.ts';
import { nodeAdoption, type NodeAdoption } from './adoption.ts';
import { baremetalApi } from './api/baremetal-api.ts';
import { portRuleRoutes } from './api/port-rules.ts';
import { conductorOptions } from './conductor-options.ts';
import { startConductor } from './conductor.ts';
import { NodeWriter } from './db/node-writer.ts';
import { baremetalSchema } from './db/tables.ts';
import { WiringEditor } from './db/wiring-edits.ts';
import { machinePurge, machineSchema } from './drivers/fake-hardware.ts';
import { driverOptions, openDrivers, type DriverSettings } from './drivers/index.ts';
import { inventoryOptions, type BaremetalSettings } from './options.ts';
import type { Provisioner } from './provisioner.ts';
import { ruleOptions, startRuleSource, type RuleSource } from './rule-source.ts';

export type { CopiedNode } from './adoption.ts';
export type { LoadedRulesView, RuleCheckView, RulePlanView } from './api/port-rules.ts';
export { baremetalRules } from './api/rules.ts';
export { baremetalVersions } from './api/versions.ts';
export type { NodeListener } from './db/node-writer.ts';
export { getNode, nodeNames, wiringOf } from './db/nodes.ts';
export type { Node } from './model/node.ts';
export { machineOf, type Wiring } from './model/port.ts';
export type { PowerTarget, Provisioner } from './provisioner.ts';
export type { RuleSource } from './rule-source.ts';

export const baremetalSchemas = [baremetalSchema, machineSchema];

export const baremetalOptions = [inventoryOptions, driverOptions, ruleOptions, conductorOptions] as const;

export interface BaremetalDependencies {
  readonly db: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly settings: BaremetalSettings &
    DriverSettings &
    Settings<typeof ruleOptions> &
    Settings<typeof conductorOptions>;
  readonly sagas: Sagas;
  readonly networks: Networks;
  /** Where the rule file is unless an option says. */
  readonly configDirectory?: string | undefined;
}

export interface Baremetal extends Audited {
  readonly api: Api;
  readonly berthRoutes: readonly Route[];
  readonly writer: NodeWriter;
  readonly provisioner: Provisioner;
  readonly rules: RuleSource;
  readonly adoption: NodeAdoption;
  readonly purges: readonly Purge[];
  stop(): Promise<void>;
}

export async function startBaremetal(deps: BaremetalDependencies): Promise<Baremetal> {
  const { db, settings } = deps;
  await migrate(db, baremetalSchema);
  const writer = new NodeWriter();
  const drivers = await openDrivers(deps);
  const rules = startRuleSource(deps);
  const conductor = startConductor({ ...deps, writer, drivers, rules }, deps.sagas);
  return {
    api: baremetalApi({ db, writer, editor: new WiringEditor(writer), drivers, settings }, conductor.routes),
    berthRoutes: portRuleRoutes({ ...deps, rules }),
    writer,
    provisioner: conductor.provisioner,
    rules,
    adoption: nodeAdoption(writer, drivers),
    purges: [machinePurge(db)],
    audit: () => conductor.audit(),
    async stop() {
      await Promise.all([conductor.stop(), rules.stop()]);
    },
  };
}
