import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { GIB } from '../../../support/ontap-model.ts';
import { backendOnStandIn } from '../../../support/ontap.ts';
import { scratchDirectory } from '../../../support/scope.ts';
import { ONTAP_PASSWORD } from '../../../support/stand-in-ontap.ts';

const signal = new AbortController().signal;
const FLEXGROUPS = 'netapp_enable_flexgroup = true';
const namesOf = (pools) => pools.map(({ name }) => name);

describe("an ONTAP backend's pools", () => {
  it('are its aggregates, with UUIDs that are read once and space that is read each time', async () => {
    const lines = ['share_backend_name = gold', 'reserved_share_percentage = 7', 'goodness_function = 40'];
    const { backend, filer } = await backendOnStandIn(lines, { aggregates: { aggr1: 1000, aggr2: 20, aggr3: 30 } });
    expect(filer.requests).toEqual([]);
    expect(namesOf(await backend.pools(signal))).toEqual(['aggr1', 'aggr2', 'aggr3']);
    const { uuid } = filer.aggregates[0];
    filer.volumes.push({ name: 'theirs', uuid: randomUUID(), size: 100 * GIB, aggregates: [{ uuid }] });
    await backend.create(
      { id: randomUUID(), pool: 'aggr1', sizeGb: 10, thin: false, clients: [] },
      { fence: 1, signal },
      {},
    );
    filer.requests.length = 0;

    expect((await backend.pools(signal))[0]).toMatchObject({
      totalGb: 1000,
      freeGb: 890,
      capabilities: {
        share_backend_name: 'gold',
        vendor_name: 'NetApp',
        provisioned_capacity_gb: 100,
        reserved_percentage: 7,
        reserved_share_extend_percentage: 7,
        goodness_function: '40',
        snapshot_support: false,
        netapp_cluster_name: 'cluster1',
        netapp_cluster_uuid: filer.cluster.uuid,
        netapp_aggregate: 'aggr1',
        netapp_aggregate_uuid: uuid,
        netapp_flexgroup: false,
        netapp_raid_type: 'raid_dp',
        netapp_hybrid_aggregate: false,
      },
    });
    expect(new Set(filer.requests.map(({ path }) => path))).toEqual(
      new Set(['/api/storage/aggregates', '/api/storage/volumes']),
    );
  });

  it("say only what an SVM's account can see", async () => {
    const { backend, filer } = await backendOnStandIn(['netapp_login = vsadmin', 'netapp_cluster_name = east']);
    const [pool] = await backend.pools(signal);
    expect(pool).toMatchObject({ totalGb: null, freeGb: 1000 });
    expect(pool.capabilities).toMatchObject({
      netapp_cluster_name: 'east',
      netapp_aggregate_uuid: filer.aggregates[0].uuid,
    });
    expect(pool.capabilities).not.toHaveProperty('netapp_cluster_uuid');
    const share = { id: randomUUID(), pool: 'aggr1', sizeGb: 1, thin: true, clients: [] };
    expect((await backend.create(share, { fence: 1, signal }, {})).exportLocations).toHaveLength(2);
  });

  it('include a FlexGroup, which its smallest member limits', async () => {
    const { backend, filer } = await backendOnStandIn([
      FLEXGROUPS,
      'netapp_flexgroup_pools = big: aggr2 aggr1',
      'netapp_aggregate_name_search_pattern = .*2',
      'filter_function = share.size < 900',
    ]);
    const pools = await backend.pools(signal);
    expect(namesOf(pools)).toEqual(['aggr2', 'big']);
    expect(pools[1]).toMatchObject({
      totalGb: 2000,
      freeGb: 2000,
      capabilities: {
        netapp_flexgroup: true,
        netapp_aggregate: 'aggr1 aggr2',
        netapp_aggregate_uuid: filer.aggregates.map(({ uuid }) => uuid).join(' '),
        filter_function: '(share.size < 900) and share.size >= 800',
      },
    });
    const share = { id: randomUUID(), pool: 'big', sizeGb: 800, thin: false, clients: [] };
    await backend.create(share, { fence: 1, signal }, {});
    expect(filer.volumeOf(share.id)).toMatchObject({ style: 'flexgroup', aggregates: { length: 2 } });
    expect(await backend.volumes(signal)).toEqual([{ id: share.id, pool: 'big' }]);
    expect((await backend.pools(signal))[0]).toMatchObject({
      freeGb: 1600,
      capabilities: { provisioned_capacity_gb: 400 },
    });
  });

  it('may be one FlexGroup of every aggregate, which is full while a member is offline', async () => {
    const { backend, filer } = await backendOnStandIn([FLEXGROUPS, 'netapp_flexgroup_pool_only = true']);
    filer.aggregates[1].isOffline = true;
    expect(await backend.pools(signal)).toMatchObject([{ name: 'flexgroup_auto', freeGb: 0 }]);
  });

  it.each([
    [['netapp_password = wrong'], '401'],
    [['netapp_vserver = svm*'], 'no SVM named svm*'],
    [['netapp_aggregate_name_search_pattern = ggr'], 'No aggregate of the SVM matches'],
    [[FLEXGROUPS, 'netapp_flexgroup_pools = big: aggr1 agr2'], 'names agr2, which is not an aggregate'],
    [[FLEXGROUPS, 'netapp_flexgroup_pools = aggr1: aggr2'], 'has the name of an aggregate'],
  ])('are not reported with %j', async (lines, cause) => {
    const { backend } = await backendOnStandIn(lines);
    await expect(backend.pools(signal)).rejects.toThrow(cause);
  });

  it('appear once a filer that was down at start-up answers', async () => {
    const { backend, filer } = await backendOnStandIn();
    filer.fault = () => 'lose';
    await expect(backend.pools(signal)).rejects.toThrow('Cannot reach ONTAP');
    filer.fault = undefined;
    expect(await backend.pools(signal)).toHaveLength(2);
  });

  it('WEAK: query values are escaped', async () => {
    const svmName = 'a&fields=b #+%é';
    const { backend, filer } = await backendOnStandIn([], { svmName });
    expect(await backend.pools(signal)).toHaveLength(2);
    expect(filer.requests[0].query.name).toBe(svmName);
  });

  it('WEAK: an ordinary request has a time-out', async () => {
    const { backend, filer } = await backendOnStandIn(['netapp_rest_operation_timeout = 0.1']);
    filer.fault = () => 'hang';
    await expect(backend.pools(signal)).rejects.toThrow('ONTAP did not answer GET /api/svm/svms within 0.1 s.');
  });

  it('are read over TLS only from a filer that is trusted', async () => {
    const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(scratchDirectory(), name));
    const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=filer -addext';
    execFileSync('openssl', [...request.split(' '), 'subjectAltName=IP:127.0.0.1', '-keyout', key, '-out', cert], {
      stdio: 'ignore',
    });
    const tls = { key: readFileSync(key), cert: readFileSync(cert) };

    const untrusted = await backendOnStandIn([], { tls });
    await expect(untrusted.backend.pools(signal)).rejects.toThrow('name its authority with [a] netapp_ssl_cert_path');
    expect(untrusted.filer.requests).toEqual([]);
    const trusted = await backendOnStandIn([`netapp_ssl_cert_path = ${cert}`], { tls });
    expect(await trusted.backend.pools(signal)).toHaveLength(2);
    expect(trusted.log.lines).toEqual([]);
    const unchecked = await backendOnStandIn(['netapp_ssl_cert_verify = false'], { tls });
    expect(await unchecked.backend.pools(signal)).toHaveLength(2);
    expect(unchecked.log.lines).toMatchObject([
      { level: 'warn', message: expect.not.stringContaining(ONTAP_PASSWORD) },
    ]);
  });
});
