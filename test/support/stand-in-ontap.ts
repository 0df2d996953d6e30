import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { OntapError, missing, ontapModel, refuse } from './ontap-model.ts';
import { afterwards } from './scope.ts';

export const ONTAP_PASSWORD = 'pa55-w"rd-é';
const LOGINS = ['admin', 'vsadmin'];
const IDENTIFYING = ['uuid', 'id', 'name'];

const covers = (field, key) => key === field || key.startsWith(`${field}.`);

/** ONTAP's queries take `*` for any text and `|` between alternatives. */
const matches = (query, value) =>
  [value].flat().some((each) =>
    query.split('|').some((pattern) => {
      const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'));
      return new RegExp(`^${parts.join('.*')}$`).test(each ?? '');
    }),
  );

/** A record, which is kept by dotted key, as JSON with the fields that were asked for. */
function shown(record, fields) {
  const json = {};
  for (const [key, value] of Object.entries(record)) {
    const inner = fields.filter((field) => field.startsWith(`${key}.`)).map((field) => field.slice(key.length + 1));
    const isWhole = [...IDENTIFYING, ...fields].some((field) => covers(field, key));
    if (value === '' || !(isWhole || inner.length > 0)) continue;
    const path = key.split('.');
    const parent = path.slice(0, -1).reduce((at, step) => (at[step] ??= {}), json);
    parent[path.at(-1)] = isWhole ? value : value.map((item) => shown(item, inner));
  }
  return json;
}

/** The fields that may be asked for or searched by, and the records, of each collection. */
function collectionsOf(model, jobs, isClusterLogin) {
  const { svm } = model;
  const forCluster = (records) => () =>
    isClusterLogin ? records() : refuse('not authorized for that command', '6', 403);
  return {
    '/api/cluster/nodes': ['name', forCluster(() => [{ name: 'node1' }, { name: 'node2' }])],
    '/api/cluster/jobs': ['state description message code error.message error.code', () => jobs],
    '/api/svm/svms': [
      'name aggregates.name aggregates.uuid aggregates.available_size',
      () => [
        {
          ...svm,
          aggregates: model.aggregates.map((each) => ({
            name: each.name,
            uuid: each.uuid,
            available_size: model.freeIn(each),
          })),
        },
      ],
    ],
    '/api/storage/aggregates': [
      'name home_node.name block_storage.primary.raid_type block_storage.hybrid_cache.enabled space.block_storage.size',
      forCluster(() =>
        model.aggregates.map((each) => ({
          name: each.name,
          uuid: each.uuid,
          'home_node.name': each.node,
          'block_storage.primary.raid_type': 'raid_dp',
          'block_storage.primary.disk_type': 'ssd',
          'block_storage.hybrid_cache.enabled': false,
          ...(!each.isOffline && {
            'space.block_storage.size': each.size,
            'space.block_storage.available': model.freeIn(each),
          }),
        })),
      ),
    ],
    '/api/network/ip/interfaces': [
      'svm.uuid services ip.address enabled location.home_node.name',
      () =>
        model.interfaces.map(({ address, node, service, enabled }) => ({
          'svm.uuid': svm.uuid,
          services: ['data_core', service],
          'ip.address': address,
          'location.home_node.name': node,
          enabled,
        })),
    ],
    '/api/storage/volumes': [
      'name svm.uuid comment state size nas.path aggregates.uuid space.used space.snapshot.reserve_percent',
      () => model.volumes,
    ],
    '/api/protocols/nfs/export-policies': [
      'name svm.uuid rules',
      () => model.policies.map((policy) => ({ ...policy, 'svm.uuid': svm.uuid })),
    ],
  };
}

/**
 * A stand-in for ONTAP's REST API on loopback, which refuses whatever it does not know. `admin` is the cluster's account
 * and `vsadmin` the SVM's. Faults are set on what it returns:
 *
 * - `fault(request)` may give `refuse` (a 500), `busy` (a 400), `lose` (done, but the reply is lost) or `hang`.
 * - `jobFault(description)` may give the message with which a job fails.
 * - While `holdsJobs` is set, jobs run until `finishJobs()`.
 */
export async function startStandInOntap({ tls, pageSize = 2, ...contents } = {}) {
  const model = ontapModel(contents);
  const jobs = [];
  const unfinished = new Set();
  const filer = Object.assign(model, { requests: [], jobs, holdsJobs: false, fault: undefined, jobFault: undefined });

  function startJob(description, work) {
    const job = { uuid: randomUUID(), description, state: 'running', message: 'Running', code: 0 };
    const finish = () => {
      if (!unfinished.delete(finish)) return;
      try {
        const message = filer.jobFault?.(description);
        if (message) refuse(message, '460770');
        work();
        Object.assign(job, { state: 'success', message: 'success' });
      } catch (error) {
        if (!(error instanceof OntapError)) throw error;
        const { message, code } = error;
        Object.assign(job, {
          state: 'failure',
          message,
          code: Number(code),
          'error.message': message,
          'error.code': code,
        });
      }
    };
    jobs.push(job);
    unfinished.add(finish);
    if (!filer.holdsJobs) setImmediate(finish);
    return [202, { job: { uuid: job.uuid, _links: { self: { href: `/api/cluster/jobs/${job.uuid}` } } } }];
  }

  function read({ path, query }, isClusterLogin) {
    const collections = collectionsOf(model, jobs, isClusterLogin);
    const [, parent, uuid] = /^(.*)\/([^/]*)$/.exec(path);
    const [known, records] = collections[path] ?? collections[parent] ?? refuse('API not found', '3', 404);
    const { fields: asked, max_records: most = 10_000, start = 0, ...filters } = query;
    const fields = asked?.split(',') ?? (collections[path] ? [] : known.split(' '));
    for (const field of [...fields, ...Object.keys(filters)]) {
      if (!known.split(' ').some((key) => covers(field, key))) refuse(`Unexpected argument "${field}".`, '262179');
    }
    if (!collections[path]) return shown(records().find((record) => record.uuid === uuid) ?? missing(), fields);
    const found = records().filter((record) =>
      Object.entries(filters).every(([key, wanted]) => matches(wanted, record[key])),
    );
    const end = Number(start) + Math.min(pageSize, Number(most));
    const page = found.slice(Number(start), end).map((record) => shown(record, fields));
    const next = { href: `${path}?${new URLSearchParams({ ...query, start: end })}` };
    return { records: page, num_records: page.length, _links: end < found.length ? { next } : {} };
  }

  function answer(request, authorization) {
    const { method, path, query, body } = request;
    const login = LOGINS.find(
      (name) => authorization === `Basic ${Buffer.from(`${name}:${ONTAP_PASSWORD}`).toString('base64')}`,
    );
    if (!login) refuse('User is not authorized.', '6691623', 401);
    if (method === 'GET' && path === '/api/cluster') {
      return [200, login === 'admin' ? model.cluster : { version: model.cluster.version }];
    }
    if (method === 'GET') return [200, read(request, login === 'admin')];
    for (const key of Object.keys(query)) refuse(`Unexpected argument "${key}".`, '262179');
    const [, kind, id] =
      /^\/api\/(?:storage|protocols\/nfs)\/(volumes|export-policies)(?:\/([^/]+))?$/.exec(path) ?? [];
    const asJob = (work) => startJob(`${method} ${path}`, work);
    const routes = {
      'POST volumes': () => asJob(model.createVolume(body)),
      'PATCH volumes/id': () => asJob(model.changeVolume(id, body)),
      'DELETE volumes/id': () => asJob(model.deleteVolume(id)),
      'POST export-policies': () => [201, model.createPolicy(body) ?? {}],
      'DELETE export-policies/id': () => [200, model.deletePolicy(id) ?? {}],
    };
    return (routes[`${method} ${kind}${id ? '/id' : ''}`] ?? refuse('API not found', '3', 404))();
  }

  async function serve(incoming, response) {
    const url = new URL(incoming.url, 'http://stand-in');
    const sent = await text(incoming).catch(() => undefined);
    if (sent === undefined) return;
    const query = Object.fromEntries(url.searchParams);
    const request = { method: incoming.method, path: url.pathname, query, body: sent ? JSON.parse(sent) : undefined };
    filer.requests.push(request);
    const fault = filer.fault?.(request);
    if (fault === 'hang') return;
    let reply;
    try {
      if (fault === 'refuse') refuse('Internal error.', '9', 500);
      if (fault === 'busy') refuse('The object is in use.');
      reply = answer(request, incoming.headers.authorization);
    } catch (error) {
      if (!(error instanceof OntapError)) throw error;
      reply = [error.status, { error: { code: error.code, message: error.message } }];
    }
    if (fault === 'lose') response.destroy();
    else response.writeHead(reply[0], { 'content-type': 'application/json' }).end(JSON.stringify(reply[1]));
  }

  const server = (tls ? createTlsServer(tls, serve) : createServer(serve)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  afterwards(() => {
    server.closeAllConnections();
    server.close();
  });

  return Object.assign(filer, {
    finishJobs() {
      filer.holdsJobs = false;
      for (const finish of unfinished) finish();
    },
    /** A section of a configuration file for this filer. Later `lines` win. */
    section: (name, ...lines) =>
      [
        `[${name}]`,
        'share_driver = manila.share.drivers.netapp.common.NetAppDriver',
        'driver_handles_share_servers = False',
        'netapp_server_hostname = 127.0.0.1',
        `netapp_server_port = ${server.address().port}`,
        ...(tls ? [] : ['netapp_transport_type = http']),
        'netapp_login = admin',
        `netapp_password = ${ONTAP_PASSWORD}`,
        `netapp_vserver = ${model.svm.name}`,
        ...lines,
        '',
      ].join('\n'),
  });
}
