import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Chassis } from '../../agent/chassis.ts';
import { readJson, removeFile, replaceFile } from '../../agent/files.ts';
import { OperatorError, messageOf } from '../../base/errors.ts';
import type { Log } from '../../base/log.ts';
import type { OvsdbAddress } from '../../ovsdb/index.ts';

const USUAL = { method: 'unix', path: '/var/run/openvswitch/db.sock' } as const;

export interface ChassisSearch {
  readonly given: OvsdbAddress | 'none' | undefined;
  readonly directory: string;
  readonly name: string;
  /** A session's libvirt cannot. */
  readonly canMakeTaps: boolean;
  readonly log: Log;
}

/**
 * The switch into which an agent plugs its guests, if it has one. One that has worked is remembered and then insisted
 * on, so that an agent which starts before its switch does not bring the guests back without their network.
 */
export async function findChassis(search: ChassisSearch): Promise<Chassis | undefined> {
  const { given, directory, name, canMakeTaps, log } = search;
  const memo = join(directory, 'ovsdb.json');
  if (given === 'none') {
    removeFile(memo);
    return undefined;
  }
  const wanted = given ?? (readJson(memo) as OvsdbAddress | undefined);
  if (!wanted && !existsSync(USUAL.path)) return undefined;
  try {
    if (!canMakeTaps) throw new OperatorError("A session's libvirt cannot plug guests in. Use qemu:///system.");
    const chassis = await Chassis.open(wanted ?? USUAL, name);
    replaceFile(memo, JSON.stringify(wanted ?? USUAL));
    return chassis;
  } catch (error) {
    if (wanted) throw new OperatorError(`${messageOf(error)} To run guests with no network, give --ovsdb none.`);
    log.warn({ cause: messageOf(error) }, 'guests on this host get no network');
    return undefined;
  }
}
