import { Type } from 'typebox';
import { isRefusal } from '../../base/errors.ts';
import type { SnapshotImage } from '../format.ts';
import { schedulingProperties } from '../privacy.ts';
import { maybe, text, whole, type Survey } from './survey.ts';

/** Glance mixes these in with an image's properties, and an aggregate may have a key of the same name. */
const OWN_FIELDS = ['id', 'name', 'owner', 'status', 'size', 'visibility', 'checksum', 'file', 'direct_url', 'self'];

/** `named` is as for `schedulingProperties`. */
export async function readImages(survey: Survey, named: ReadonlySet<string>): Promise<SnapshotImage[]> {
  const api = survey.service('/v2', 'image');
  const wanted = new Set([...named].filter((key) => !OWN_FIELDS.includes(key)));
  const list = (task: string, query: Record<string, string>) =>
    api.list({
      task,
      path: '/images',
      key: 'images',
      query,
      item: Type.Object({
        id: text,
        name: maybe(text),
        disk_format: maybe(text),
        min_ram: maybe(whole),
        min_disk: maybe(whole),
      }),
      idOf: ({ id }) => id,
      // One with no format has no data yet, and nothing can boot from it.
      keep: (each): SnapshotImage[] =>
        each.disk_format
          ? [
              {
                id: each.id,
                name: each.name ?? null,
                disk_format: each.disk_format,
                min_ram_mb: each.min_ram ?? 0,
                min_disk_gb: each.min_disk ?? 0,
                properties: schedulingProperties(each, wanted),
                listed: true,
              },
            ]
          : [],
    });
  async function everyVisibility(task: string, query: Record<string, string>) {
    try {
      return await list(task, { ...query, visibility: 'all' });
    } catch (error) {
      // An older Glance has no `all`, and leaves only community images out of an admin's list.
      if (!isRefusal(error, 400)) throw error;
      return [
        ...(await list(task, query)),
        ...(await list(`community ${task}`, { ...query, visibility: 'community' })),
      ];
    }
  }
  const images = [
    ...(await everyVisibility('images', {})),
    ...(await everyVisibility('hidden images', { os_hidden: 'true' })),
  ];
  return [...new Map(images.flat().map((image) => [image.id, image])).values()];
}
