import { option, type OptionTable, type Settings } from '../../base/options.ts';
import { s3Options } from './data/s3/options.ts';

const quota = (what: string) =>
  option.integer(128, `The most ${what} that an image may have. Negative means no limit.`);

export const imageOptions = {
  DEFAULT: {
    image_size_cap: option.integer(2 ** 40, 'The largest image that may be uploaded, in bytes.', { min: 1 }),
    image_member_quota: quota('members'),
    image_property_quota: quota('properties'),
    image_tag_quota: quota('tags'),
    limit_param_default: option.integer(25, 'Images in a page when the request gives no limit.', { min: 1 }),
    api_limit_max: option.integer(1000, 'The most images in a page.', { min: 1, max: 10_000 }),
  },
  glance_store: {
    default_store: option.choice(
      ['file', 'filesystem', 's3'],
      'file',
      'Where image data is kept: in a directory, or in a bucket. Changing it moves no data.',
    ),
    filesystem_store_datadir: option.path(
      'The directory for image data. Replicas must share it. Unset, it is the images folder of the data directory.',
    ),
    ...s3Options,
  },
  image_format: {
    container_formats: option.list(
      ['ami', 'ari', 'aki', 'bare', 'ovf', 'ova', 'docker', 'compressed'],
      'The container formats that an image may declare.',
    ),
    disk_formats: option.list(
      ['ami', 'ari', 'aki', 'vhd', 'vhdx', 'vmdk', 'raw', 'qcow2', 'vdi', 'iso', 'ploop'],
      'The disk formats that an image may declare.',
    ),
  },
} satisfies OptionTable;

export type ImageSettings = Settings<typeof imageOptions>;
