// Berth asks for some features by custom traits, which a host of another cloud has never heard of.
import { isRefusal } from '../base/errors.ts';
import { DEVICE_PROPERTIES } from '../protocol/device-models.ts';
import { deviceSettings, deviceTrait, featureDemands, type RequestSpec } from '../services/compute/index.ts';
import { isStandardTrait } from '../services/placement/index.ts';

type Asked = Pick<RequestSpec, 'flavor' | 'image'>;

function demandsOf(asked: Asked): [trait: string, setting: string][] {
  try {
    return [
      ...featureDemands(asked).traits.map(({ trait, from }): [string, string] => [trait, from.origin ?? trait]),
      ...deviceSettings(asked.image.properties).map(({ property, value }): [string, string] => [
        deviceTrait(DEVICE_PROPERTIES[property], value, isStandardTrait),
        '',
      ]),
    ];
  } catch (error) {
    // The scheduler will refuse it, and say why.
    if (isRefusal(error, 400)) return [];
    throw error;
  }
}

/**
 * The custom traits that these requests imply. Each has one setting that asks for it, or none where Nova too lets every
 * host pass, as its prefilter does for a device that has no standard trait.
 */
export const customTraitsImplied = (requests: readonly Asked[]): Map<string, string> =>
  new Map(requests.flatMap(demandsOf).filter(([trait]) => !isStandardTrait(trait)));
