import { types } from 'node:util';
import { isObject, loadDefaultExport } from '../../../base/modules.ts';
import { clip, didYouMean } from '../../../base/text.ts';
import { SUPPORTS, type RouterDriver } from '../model/router-driver.ts';

type Check = (value: unknown) => string | undefined;

const support: Check = (value) =>
  SUPPORTS.some((each) => each === value) ? undefined : `must be one of ${SUPPORTS.join(', ')}`;
const method: Check = (value) => (typeof value === 'function' ? undefined : 'must be a function');
/** Nobody would await its answer, so its refusal would go unheard. */
const plainMethod: Check = (value) => (types.isAsyncFunction(value) ? 'cannot be async' : method(value));

const MEMBERS: Readonly<Record<keyof RouterDriver, Check>> = {
  ha: support,
  distributed: support,
  checkMetainfo: plainMethod,
  capacity: plainMethod,
  precommit: method,
  pickGateways: plainMethod,
  apply: method,
  remove: method,
};

function faultOf(driver: unknown): string | undefined {
  const names = Object.keys(MEMBERS);
  const expected = `its default export must be an object with some of ${names.join(', ')}`;
  if (!isObject(driver)) return expected;
  const stray = Object.keys(driver).find((key) => !names.includes(key));
  if (stray !== undefined) return `a driver has no member ${clip(stray)}.${didYouMean(stray, names)}`;
  const given = Object.entries(MEMBERS).filter(([name]) => driver[name] !== undefined);
  if (given.length === 0) return expected;
  for (const [name, check] of given) {
    const fault = check(driver[name]);
    if (fault !== undefined) return `${name} ${fault}`;
  }
  return (driver.apply === undefined) === (driver.remove === undefined)
    ? undefined
    : 'it must have both apply and remove, or neither';
}

export const loadDriverModule = async (path: string): Promise<RouterDriver> =>
  (await loadDefaultExport(path, 'router driver', faultOf)) as RouterDriver;
