import { readTextFile } from '../base/text-file.ts';
import { parseYaml, type YamlFile } from '../base/yaml-document.ts';

export type { YamlFile, YamlPath } from '../base/yaml-document.ts';

const DEFAULT_MAX_BYTES = 8 * 2 ** 20;

/** Reads a YAML (or JSON) file that a person wrote. No error repeats any of its content. */
export const readYamlFile = (path: string, maxBytes = DEFAULT_MAX_BYTES, { columns = false } = {}): YamlFile =>
  parseYaml(readTextFile(path, maxBytes), path, { columns });
