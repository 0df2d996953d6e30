export const aPool = (capabilities = {}, fields = {}) => ({
  name: 'filer@nfs#a',
  service: 'filer@nfs',
  zone: 'az1',
  simulated: true,
  isUp: true,
  isDisabled: false,
  totalGb: 100,
  freeGb: 100,
  allocatedGb: 0,
  shares: 0,
  reportedAt: 0,
  capabilities,
  ...fields,
});

export const aRequest = (fields = {}) => ({
  id: 'share',
  name: 'data',
  projectId: 'project',
  userId: 'user',
  protocol: 'NFS',
  sizeGb: 10,
  zone: null,
  typeName: 'default',
  extraSpecs: {},
  metadata: {},
  hints: {},
  poolOfHinted: new Map(),
  ...fields,
});

export const pick = (random, items) => items[Math.floor(random() * items.length)];
export const upTo = (random, most) => Math.floor(random() * (most + 1));
