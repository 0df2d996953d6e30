import { Option, type Command } from 'commander';
import type { LoadedSettings } from '../../app/rehearsal/settings.ts';
import type { Snapshot } from '../../snapshot/index.ts';

export interface SettingsOptions {
  readonly config?: readonly string[];
}

export const addSettingsOptions = (command: Command): Command =>
  command.addOption(
    new Option(
      '--config <file>',
      "the scheduler's options, such as a nova.conf; may be repeated, and later files win",
    ).argParser((file, earlier: string[] | undefined) => [...(earlier ?? []), file]),
  );

/** The notes name what cannot be reproduced. They leave out the snapshot's own `gaps`. */
export async function settingsFor({ config }: SettingsOptions, snapshot: Snapshot): Promise<LoadedSettings> {
  const { loadSettings } = await import('../../app/rehearsal/settings.ts');
  return loadSettings(snapshot, { files: config });
}
