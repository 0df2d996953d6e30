import { Option } from 'commander';

export const dataOption = (): Option =>
  new Option('--data <dir>', 'where the cloud keeps its state').default('./berth-data');

export const configOption = (): Option =>
  new Option('--config <file>', 'a configuration file; may be repeated, and later files win')
    .argParser((file, earlier: string[]) => [...earlier, file])
    .default([], 'none');
