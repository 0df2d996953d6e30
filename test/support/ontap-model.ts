import { randomUUID } from 'node:crypto';
import { isIP } from 'node:net';

export const GIB = 2 ** 30;

export class OntapError extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export function refuse(message, code = '2', status = 400) {
  throw new OntapError(status, code, message);
}
export const missing = () => refuse("entry doesn't exist", '4', 404);

/** `{ a: { b: 1 } }` and `{ 'a.b': 1 }` are the same to ONTAP. */
const dotted = (value, prefix = '') =>
  Object.entries(value).flatMap(([key, each]) =>
    each?.constructor === Object ? dotted(each, `${prefix}${key}.`) : [[prefix + key, each]],
  );

/** Gives the body by dotted key, if each field is in `form` and passes its check. */
function checked(body, form, required = []) {
  const fields = Object.fromEntries(dotted(body ?? {}));
  for (const [key, value] of Object.entries(fields)) {
    if (!form[key]) refuse(`Unexpected argument "${key}".`, '262179');
    if (!form[key](value)) refuse(`The value ${JSON.stringify(value)} is invalid for field "${key}".`, '262197');
  }
  for (const key of required) if (!(key in fields)) refuse(`Missing value for required field "${key}".`, '262177');
  return fields;
}

const isText = (value) => typeof value === 'string';
const oneOf =
  (...values) =>
  (value) =>
    values.includes(value);
const listOf = (check) => (value) => Array.isArray(value) && value.length > 0 && value.every(check);
const flavours = listOf(oneOf('any', 'none', 'never', 'sys', 'krb5'));
const efficiency = oneOf('none', 'inline', 'background', 'both');
const isSize = (value) => Number.isInteger(value) && value >= 20 * 2 ** 20;

const RULE = {
  clients: listOf((client) => checked(client, { match: (match) => isIP(match.split('/')[0]) > 0 }, ['match'])),
  protocols: listOf(oneOf('any', 'nfs', 'nfs3', 'nfs4', 'cifs')),
  ro_rule: flavours,
  rw_rule: flavours,
  superuser: flavours,
};
const NEW_POLICY = {
  name: (name) => /^\S{1,256}$/.test(name),
  'svm.uuid': isText,
  rules: listOf((rule) => checked(rule, RULE, ['clients', 'ro_rule', 'rw_rule'])),
};
const VOLUME = {
  comment: (comment) => isText(comment) && comment.length <= 1023,
  size: isSize,
  'nas.path': (path) => /^(\/.*)?$/.test(path),
  'nas.export_policy.name': isText,
};
const NEW_VOLUME = {
  ...VOLUME,
  name: (name) => /^[a-z_]\w{0,202}$/i.test(name),
  'svm.uuid': isText,
  type: oneOf('rw', 'dp'),
  style: oneOf('flexvol', 'flexgroup'),
  aggregates: listOf((aggregate) => checked(aggregate, { uuid: isText }, ['uuid'])),
  language: (language) => /^[a-z_]+(\.utf_8)?$|^utf8mb4$/.test(language),
  'guarantee.type': oneOf('none', 'volume'),
  'space.snapshot.reserve_percent': (percent) => Number.isInteger(percent) && percent >= 0 && percent <= 90,
  'nas.security_style': oneOf('unix', 'ntfs', 'mixed'),
  'snapshot_policy.name': isText,
  'qos.policy.name': isText,
};
const VOLUME_CHANGE = {
  ...VOLUME,
  state: oneOf('online', 'offline'),
  'efficiency.dedupe': efficiency,
  'efficiency.compression': efficiency,
  'files.maximum': Number.isInteger,
  snapshot_directory_access_enabled: oneOf(true, false),
};

/**
 * What a stand-in filer holds, and the rules of changing it. Volumes are kept by dotted key. A change to a volume checks
 * its form at once and gives the work of its job, which checks the rest.
 */
export function ontapModel({ svmName = 'svm1', aggregates = { aggr1: 1000, aggr2: 2000 } } = {}) {
  const svm = { name: svmName, uuid: randomUUID() };
  const model = {
    cluster: { name: 'cluster1', uuid: randomUUID(), version: { generation: 9, major: 14, minor: 1 } },
    svm,
    aggregates: Object.entries(aggregates).map(([name, gb], at) => ({
      name,
      uuid: randomUUID(),
      size: gb * GIB,
      node: `node${(at % 2) + 1}`,
    })),
    interfaces: [
      { address: '192.0.2.11', node: 'node1', service: 'data_nfs', enabled: true },
      { address: '2001:db8::12', node: 'node2', service: 'data_nfs', enabled: true },
      { address: '192.0.2.13', node: 'node1', service: 'data_nfs', enabled: false },
      { address: '192.0.2.14', node: 'node1', service: 'management_https', enabled: true },
    ],
    volumes: [],
    policies: [{ id: 1, name: 'default', rules: [] }],
  };
  let lastPolicyId = 1;

  const requireSvm = (uuid) => uuid === svm.uuid || refuse(`SVM "${uuid}" does not exist.`, '2621462');
  const requirePolicy = (name) =>
    model.policies.find((policy) => policy.name === name) ??
    refuse(`Export policy "${name}" does not exist.`, '1703954');
  const volumeAt = (uuid) => model.volumes.find((volume) => volume.uuid === uuid) ?? missing();
  const takenBy = (volume) => (volume['guarantee.type'] === 'none' ? volume['space.used'] : volume.size);

  const freeIn = ({ uuid, size }) =>
    model.volumes
      .filter((volume) => volume.aggregates.some((each) => each.uuid === uuid))
      .reduce((free, volume) => free - takenBy(volume) / volume.aggregates.length, size);

  function requireSpace(volume, bytes) {
    for (const { uuid } of volume.aggregates) {
      const aggregate = model.aggregates.find((each) => each.uuid === uuid) ?? refuse(`Aggregate ${uuid} not found.`);
      if (bytes / volume.aggregates.length > freeIn(aggregate))
        refuse(`Not enough space in aggregate ${aggregate.name}.`);
    }
  }

  function createVolume(body) {
    const fields = checked(body, NEW_VOLUME, ['name', 'svm.uuid', 'aggregates']);
    requireSvm(fields['svm.uuid']);
    return () => {
      const defaults = { size: 20 * 2 ** 20, style: 'flexvol', 'nas.export_policy.name': 'default' };
      const volume = { uuid: randomUUID(), state: 'online', 'space.used': 0, ...defaults, ...fields };
      if (model.volumes.some(({ name }) => name === volume.name))
        refuse(`Duplicate volume name ${volume.name}.`, '917536');
      if (volume.style === 'flexvol' && volume.aggregates.length > 1) refuse('A FlexVol has one aggregate.');
      if (volume.style === 'flexgroup' && volume.size < volume.aggregates.length * 400 * GIB)
        refuse('The size is too small.');
      requirePolicy(volume['nas.export_policy.name']);
      requireSpace(volume, takenBy(volume));
      model.volumes.push(volume);
    };
  }

  function changeVolume(uuid, body) {
    const fields = checked(body, VOLUME_CHANGE);
    volumeAt(uuid);
    return () => {
      const volume = volumeAt(uuid);
      const changed = { ...volume, ...fields };
      const isOn = (feature) => (changed[`efficiency.${feature}`] ?? 'none') !== 'none';
      if (volume.state === 'offline' && fields.state !== 'online')
        refuse('An offline volume cannot be modified.', '917533');
      if (changed.state === 'offline' && changed['nas.path']) refuse('The volume must be unmounted first.');
      if (isOn('compression') && !isOn('dedupe')) refuse('Compression needs deduplication.');
      const room = changed.size * (1 - (volume['space.snapshot.reserve_percent'] ?? 0) / 100);
      if (fields.size && room < volume['space.used'])
        refuse('Selected volume size is too small to hold the current volume data.');
      requirePolicy(changed['nas.export_policy.name']);
      requireSpace(volume, takenBy(changed) - takenBy(volume));
      Object.assign(volume, fields);
    };
  }

  function deleteVolume(uuid) {
    volumeAt(uuid);
    return () => {
      const volume = volumeAt(uuid);
      if (volume.state !== 'offline') refuse('The volume must be offline to be deleted.');
      model.volumes.splice(model.volumes.indexOf(volume), 1);
    };
  }

  function createPolicy(body) {
    const { name, rules = [], 'svm.uuid': svmUuid } = checked(body, NEW_POLICY, ['name', 'svm.uuid']);
    requireSvm(svmUuid);
    if (model.policies.some((policy) => policy.name === name)) refuse('duplicate entry', '1', 409);
    model.policies.push({ id: ++lastPolicyId, name, rules });
  }

  function deletePolicy(id) {
    const policy = model.policies.find((each) => each.id === Number(id)) ?? missing();
    const isUsed = model.volumes.some((volume) => volume['nas.export_policy.name'] === policy.name);
    if (isUsed || policy.name === 'default') refuse('Ruleset is in use by a volume.', '1703945');
    model.policies.splice(model.policies.indexOf(policy), 1);
  }

  const volumeOf = (shareId) => model.volumes.find(({ name }) => name === `share_${shareId.replaceAll('-', '_')}`);
  /** The clients that the volume's policy lets in, in its order. */
  const clientsOf = (shareId) =>
    requirePolicy(volumeOf(shareId)['nas.export_policy.name']).rules.map((rule) => ({
      address: rule.clients[0].match,
      level: rule.rw_rule.includes('sys') ? 'rw' : 'ro',
    }));

  const changes = { createVolume, changeVolume, deleteVolume, createPolicy, deletePolicy };
  return Object.assign(model, changes, { freeIn, volumeOf, clientsOf });
}
