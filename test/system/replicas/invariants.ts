// What must hold at every moment of a chaos run, and what must hold at its end.
import { HOST } from '../../support/moves.ts';
import { HOST_VCPUS, POOL_GB } from './cluster.ts';
import { Breach } from './record.ts';

/** Each finds the rows that break a promise. The limits are the run's own figures, and not what Berth has stored. */
const ALWAYS = [
  [
    'no host is overcommitted',
    `select p.name, a.resource_class, sum(a.amount) as claimed
     from placement_allocations a join placement_providers p on p.uuid = a.provider_uuid
     group by p.name, a.resource_class
     having sum(a.amount) > case when a.resource_class = 'VCPU' then ${HOST_VCPUS}
       when a.resource_class like 'CUSTOM_RACK%' then 1 end`,
  ],
  [
    'no pool is overcommitted',
    `select pool, sum(size_gb) as claimed from share_claims group by pool having sum(size_gb) > ${POOL_GB}`,
  ],
  [
    'no group is broken',
    `select g.policy, array_agg(m.host) as hosts from server_groups g join server_mappings m on m.group_id = g.id
     where m.host is not null group by g.policy
     having count(distinct m.host) <> case g.policy when 'affinity' then 1 else count(*) end`,
  ],
];

/** Reads PostgreSQL itself, since only one snapshot can show a passing overcommit. */
export async function checkClaims({ query }, record) {
  for (const [promise, statement] of ALWAYS) {
    for (const row of await query(statement)) record.breach(new Breach(promise, JSON.stringify(row)));
  }
  record.countOutcome('look at all claims');
}

function overfull(items, placeOf, sizeOf, limit) {
  const sums = new Map();
  for (const item of items) sums.set(placeOf(item), (sums.get(placeOf(item)) ?? 0) + sizeOf(item));
  return [...sums].filter(([, sum]) => sum > limit);
}

/** Once the blows and the users have stopped. `users` has a list of them for each kind of resource. */
export async function checkAtRest(cluster, client, users) {
  const { record } = client;
  const check = (work) =>
    work().catch((error) => {
      if (!(error instanceof Breach)) throw error;
      record.breach(error);
    });
  const refuse = (promise, found) => found.forEach((each) => record.breach(new Breach(promise, JSON.stringify(each))));
  const idsOf = (items) => items.map(({ id }) => id).sort();
  const ownedBy = (some) => some.flatMap(({ owned }) => [...owned.keys()]).sort();

  await check(() =>
    client.until(
      'every operation to end',
      async () => (await client.get('/berth/v1/operations')).operations.length === 0,
    ),
  );
  await checkClaims(cluster, record);
  for (const user of Object.values(users).flat())
    for (const id of user.owned.keys()) await check(() => user.verify(id));

  const { servers } = await client.get('/compute/v2.1/servers/detail');
  const { shares } = await client.get('/share/v2/shares/detail');
  const { routers } = await client.get('/network/v2.0/routers');
  for (const [kind, listed] of Object.entries({ servers, shares, routers })) {
    await check(async () => client.expectKept(`the list of ${kind}`, idsOf(listed), ownedBy(users[kind])));
  }
  refuse(
    'no host is overcommitted',
    overfull(
      servers,
      (each) => each[HOST],
      (each) => each.flavor.vcpus,
      HOST_VCPUS,
    ),
  );
  refuse(
    'no pool is overcommitted',
    overfull(
      shares,
      (each) => each.host,
      (each) => each.size,
      POOL_GB,
    ),
  );

  const { appliance } = cluster;
  const boxed = idsOf(routers.filter(({ provider }) => provider === appliance.name));
  await check(() =>
    client.until(
      `the appliance to hold just ${boxed}`,
      () => String([...appliance.routers.keys()].sort()) === String(boxed),
    ),
  );

  for (const { name, process, log } of cluster.replicas) {
    const { code, stdout, stderr } = await process.berth('audit');
    if (code !== 0) refuse('the audit is clean', [`on ${name}: ${stdout}${stderr}`]);
    refuse(
      'no 500',
      log.split('\n').filter((line) => /"level":(50|60|"error"|"fatal")/.test(line) && !/cannot be reached/.test(line)),
    );
  }
}
