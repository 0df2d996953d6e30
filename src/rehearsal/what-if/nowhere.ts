// The flavors and images that no host would take.
import { isBareMetal, type Flavor, type ImageMeta, type RequestSpec } from '../../services/compute/index.ts';
import type { Snapshot } from '../../snapshot/index.ts';
import type { Rehearsal } from '../rehearsal.ts';
import { PLAIN_IMAGE, flavorOf, imageOf } from '../snapshot-stage.ts';
import type { Homeless } from './answer.ts';
import { readOrRefuse, whyNowhere } from './requests.ts';

type Found = Omit<Homeless, 'already'>;

export const flavorsBySize = ({ flavors }: Snapshot): Flavor[] =>
  flavors
    .filter(({ listed }) => listed)
    .map(flavorOf)
    .sort((a, b) => a.ramMb - b.ramMb || a.vcpus - b.vcpus || a.rootGb - b.rootGb || (a.name < b.name ? -1 : 1));

/** A flavor is tried with an image that asks for nothing, and an image with each flavor. */
export function homelessIn(rehearsal: Rehearsal, snapshot: Snapshot, projectId: string): Found[] {
  const specOf = (flavor: Flavor, image: ImageMeta): RequestSpec => ({
    projectId,
    userId: '',
    flavor,
    image,
    hints: {},
  });
  const flavors = flavorsBySize(snapshot).map((flavor) => ({
    flavor,
    reason: whyNowhere(rehearsal, specOf(flavor, PLAIN_IMAGE)),
  }));
  // A node takes any image, which would hide that no hypervisor does.
  const virtual = flavors.filter(({ flavor }) => !isBareMetal(flavor));
  // The reason that is given for an image should be the image's own, so the flavors that fit come first.
  const likeliest = (virtual.length > 0 ? virtual : flavors).toSorted(
    (a, b) => Number(a.reason !== undefined) - Number(b.reason !== undefined),
  );

  function judge(image: ImageMeta): string | undefined {
    const specs = likeliest.map(({ flavor }) => specOf(flavor, image));
    let firstValid: RequestSpec | undefined;
    for (const spec of specs) {
      const request = readOrRefuse(rehearsal, spec);
      if (typeof request === 'string') continue;
      if (rehearsal.fitting(request).length > 0) return undefined;
      firstValid ??= spec;
    }
    const sample = firstValid ?? specs.at(-1);
    return sample && `With flavor ${sample.flavor.name}: ${whyNowhere(rehearsal, sample) ?? ''}`;
  }
  const verdicts = new Map<string, string | undefined>();
  const images = snapshot.images.flatMap((image): Found[] => {
    const { id, name, listed, ...needs } = image;
    if (!listed) return [];
    const kind = JSON.stringify(needs);
    if (!verdicts.has(kind)) verdicts.set(kind, judge(imageOf(image)));
    const reason = verdicts.get(kind);
    return reason === undefined ? [] : [{ kind: 'image', id, name, reason }];
  });
  return [
    ...flavors.flatMap(({ flavor: { id, name }, reason }): Found[] =>
      reason === undefined ? [] : [{ kind: 'flavor', id, name, reason }],
    ),
    ...images,
  ];
}
