export const title = 'Compute';

export const modules = ['tempest.api.compute'];
