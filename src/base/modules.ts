import { pathToFileURL } from 'node:url';
import { FileError, messageOf } from './errors.ts';

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/**
 * The default export of an operator's module. `kind` is what it should be, such as `router driver`, and `faultOf` says
 * why it is not. Throws an error that names the file.
 */
export async function loadDefaultExport(
  path: string,
  kind: string,
  faultOf: (exported: unknown) => string | undefined,
): Promise<unknown> {
  const module = (await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new FileError(path, undefined, `this ${kind} cannot be loaded: ${messageOf(error)}`);
  })) as { default?: unknown };
  const fault = faultOf(module.default);
  if (fault !== undefined) throw new FileError(path, undefined, `this is not a ${kind}: ${fault}`);
  return module.default;
}
