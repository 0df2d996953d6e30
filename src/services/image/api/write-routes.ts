import { forbidden, notFound } from '../../../base/errors.ts';
import { newUuid } from '../../../base/ids.ts';
import { clip } from '../../../base/text.ts';
import { Reply, route, type Caller, type Route } from '../../../http/index.ts';
import { DEFAULT_MAX_BODY_BYTES, readJsonBody } from '../../../http/json-body.ts';
import { validateBody } from '../../../http/validation.ts';
import { getImage, insertImage, updateImage } from '../db/images.ts';
import { applyChanges, refuseUnwritable, type Change } from '../model/changes.ts';
import { hasData, newImage, type Image, type Status } from '../model/image.ts';
import { onImage, targetOf } from './access.ts';
import type { RouteDependencies } from './dependencies.ts';
import { MAX_PROPERTY_BYTES, refuseOverQuota } from './limits.ts';
import { changesIn, patchRequest } from './patch.ts';
import { imageBody } from './schemas.ts';
import { imageView } from './views.ts';

export function writeRoutes({ db, clock, settings, custodian }: RouteDependencies): Route[] {
  const fields = imageBody(settings);

  /** Checks what a create or an update would change, beyond the rule of its route. */
  function permit(caller: Caller, before: Image, after: Image): void {
    const target = targetOf({ image: after, memberId: undefined });
    if (after.owner !== before.owner && !caller.isAdmin)
      throw forbidden('Only an admin may give an image to another project.');
    if (after.visibility !== before.visibility) {
      if (after.visibility === 'public') caller.enforce('publicize_image', target);
      if (after.visibility === 'community') caller.enforce('communitize_image', target);
    }
    const propertiesOf = (image: Image) => Object.keys(image.properties).length;
    refuseOverQuota('properties', propertiesOf(before), propertiesOf(after), settings.DEFAULT.image_property_quota);
    const bytesOf = (image: Image) => Buffer.byteLength(JSON.stringify(image.properties));
    refuseOverQuota('bytes of properties', bytesOf(before), bytesOf(after), MAX_PROPERTY_BYTES);
    refuseOverQuota('tags', before.tags.length, after.tags.length, settings.DEFAULT.image_tag_quota);
  }

  const update = (caller: Caller, id: string, change: (image: Image) => Image): Promise<Image> =>
    db.write(async (tx) => {
      const before = await getImage(tx, id);
      const after = { ...change(before), updated_at: clock.now() };
      permit(caller, before, after);
      await updateImage(tx, after);
      return after;
    });

  const withTags = (image: Image, tags: readonly string[]) =>
    applyChanges(image, [{ op: 'replace', name: 'tags', value: tags }]);

  const statusAction = (action: 'deactivate' | 'reactivate', status: Status): Route =>
    route({
      method: 'POST',
      path: `/v2/images/:id/actions/${action}`,
      policy: action,
      ...onImage(db),
      async handle({ caller, resource }) {
        await update(caller, resource.image.id, (image) => {
          if (!hasData(image)) throw forbidden(`Not allowed to ${action} an image that is ${image.status}.`);
          return { ...image, status };
        });
      },
    });

  return [
    route({
      method: 'POST',
      path: '/v2/images',
      policy: 'add_image',
      // The rule may ask about the new image, so the body is read before the policy check.
      async load({ caller, stream, version }) {
        const body = await readJsonBody(stream, DEFAULT_MAX_BODY_BYTES);
        const { id = newUuid(), ...given } = validateBody(fields, version, body) as { id?: string };
        Object.keys(given).forEach(refuseUnwritable);
        const blank = newImage(id.toLowerCase(), caller.credentials.project?.id ?? null, clock.now());
        const changes = Object.entries(given).map(([name, value]): Change => ({ op: 'add', name, value }));
        return { blank, image: applyChanges(blank, changes), memberId: undefined };
      },
      target: targetOf,
      async handle({ caller, baseUrl, resource: { blank, image } }) {
        permit(caller, blank, image);
        await db.write((tx) => insertImage(tx, image));
        return new Reply({
          status: 201,
          headers: { location: `${baseUrl}/v2/images/${image.id}` },
          body: imageView(image),
        });
      },
    }),

    route({
      ...patchRequest,
      path: '/v2/images/:id',
      policy: 'modify_image',
      ...onImage(db),
      async handle({ caller, resource, body, headers, version }) {
        const changes = changesIn(body, headers['content-type']);
        for (const change of changes) {
          if (change.op !== 'remove') validateBody(fields, version, { [change.name]: change.value });
        }
        return imageView(await update(caller, resource.image.id, (image) => applyChanges(image, changes)));
      },
    }),

    route({
      method: 'DELETE',
      path: '/v2/images/:id',
      policy: 'delete_image',
      ...onImage(db),
      handle: ({ resource }) => custodian.delete(resource.image.id),
    }),

    route({
      method: 'PUT',
      path: '/v2/images/:id/tags/:tag',
      policy: 'modify_image',
      ...onImage(db),
      async handle({ caller, resource, params, version }) {
        validateBody(fields, version, { tags: [params.tag] });
        await update(caller, resource.image.id, (image) => withTags(image, [...image.tags, params.tag]));
      },
    }),

    route({
      method: 'DELETE',
      path: '/v2/images/:id/tags/:tag',
      policy: 'modify_image',
      ...onImage(db),
      async handle({ caller, resource, params }) {
        await update(caller, resource.image.id, (image) => {
          if (!image.tags.includes(params.tag)) throw notFound(`The image has no tag ${clip(params.tag)}.`);
          return withTags(
            image,
            image.tags.filter((tag) => tag !== params.tag),
          );
        });
      },
    }),

    statusAction('deactivate', 'deactivated'),
    statusAction('reactivate', 'active'),
  ];
}
