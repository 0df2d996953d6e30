export const title = 'Identity';

export const modules = ['tempest.api.identity'];
