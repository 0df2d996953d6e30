export const title = 'Image';

export const modules = ['tempest.api.image'];

export const tempestConfig = {
  'image-feature-enabled': { os_glance_reserved: true },
};
