import { clip, parseBoolean } from '../../../../base/text.ts';
import type { Pairs } from '../../model/share.ts';

/** Fields of a volume, as ONTAP's API spells them. */
type Fields = Record<string, unknown>;

/** What a share type asks of a volume. */
export interface Tuning {
  readonly atCreation: Fields;
  /** Set once the volume exists, one request each and in this order. */
  readonly afterwards: readonly Fields[];
}

/** The Active IQ weigher has already acted on these. */
const FOR_THE_SCHEDULER = ['netapp:aiq_performance_level', 'netapp:performance_service_level_name'];

function refuse(key: string, cause: string): never {
  throw new Error(`The share type's extra spec ${clip(key)} ${cause}.`);
}

/** Throws for an extra spec that cannot be honoured. */
export function tuningOf(extraSpecs: Pairs, thin: boolean): Tuning {
  const unread = new Set(
    Object.keys(extraSpecs).filter((key) => key.startsWith('netapp:') && !FOR_THE_SCHEDULER.includes(key)),
  );
  function read(key: string): string | undefined {
    unread.delete(key);
    return extraSpecs[key]?.trim();
  }
  function flag(...spellings: string[]): boolean | undefined {
    let value: boolean | undefined;
    for (const key of spellings) {
      const text = read(key);
      if (text === undefined) continue;
      const given = parseBoolean(text.replace(/^<is>/i, '')) ?? refuse(key, 'must be True or False');
      if (value === !given) refuse(key, `contradicts ${spellings[0] ?? ''}`);
      value = given;
    }
    return value;
  }

  if (flag('netapp:thin_provisioned') === !thin) {
    refuse('netapp:thin_provisioned', `needs thin_provisioning=${thin ? 'False' : 'True'} beside it`);
  }
  const compression = flag('compression', 'capabilities:compression', 'netapp:compression');
  const dedupe = flag('dedupe', 'capabilities:dedupe', 'netapp:dedup');
  if (compression && dedupe === false) refuse('compression', 'needs dedupe, which the type turns off');
  const hidesSnapshots = flag('netapp:hide_snapdir');
  const maxFiles = read('netapp:max_files');
  if (maxFiles !== undefined && !/^[1-9]\d{0,14}$/.test(maxFiles))
    refuse('netapp:max_files', 'must be a whole number above 0');
  const named = (name: string | undefined) => (name === undefined ? undefined : { name });
  const qosPolicy = named(read('netapp:adaptive_qos_policy_group'));
  const atCreation = {
    language: read('netapp:language'),
    snapshot_policy: named(read('netapp:snapshot_policy')),
    qos: qosPolicy && { policy: qosPolicy },
  };
  for (const key of unread) refuse(key, 'is not supported');

  // Compression needs deduplication, so it is the last to start and the first to stop.
  const steps = [
    (compression === false || dedupe === false) && { efficiency: { compression: 'none' } },
    dedupe === false && { efficiency: { dedupe: 'none' } },
    (dedupe === true || compression === true) && { efficiency: { dedupe: 'background' } },
    compression === true && { efficiency: { compression: 'background' } },
    maxFiles !== undefined && { files: { maximum: Number(maxFiles) } },
    hidesSnapshots !== undefined && { snapshot_directory_access_enabled: !hidesSnapshots },
  ];
  return { atCreation, afterwards: steps.filter((step) => step !== false) };
}
