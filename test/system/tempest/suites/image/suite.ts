export const title = 'Image';

export const modules = ['tempest.api.image'];

export const tempestConfig = {
  // The tests upload random bytes, and Berth refuses data that is not in its declared format.
  image: { disk_formats: ['ami', 'ari', 'aki', 'raw'] },
  'image-feature-enabled': { os_glance_reserved: true },
};
