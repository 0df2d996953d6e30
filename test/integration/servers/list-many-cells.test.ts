import { expect, it } from 'vitest';
import { bigSnapshot } from '../../../bench/snapshots.ts';
import { ok } from '../../support/client.ts';
import { startTestTwin } from '../../support/cloud.ts';

it('fills each page in order, whether its servers are spread over the cells or all in one', async () => {
  const made = bigSnapshot({ hosts: 5, servers: 60, cells: 5 });
  // Their ids are in no order, and their names go cell by cell.
  const servers = made.servers.map((server, at) => ({ ...server, name: `${server.host}-${100 + at}` }));
  const { admin } = await startTestTwin({ ...made, servers });

  async function walk(query) {
    const pages = [];
    do {
      const marker = pages.length > 0 ? `&marker=${pages.at(-1).at(-1).id}` : '';
      pages.push((await ok(admin.compute.get(`/servers?all_tenants&limit=10&sort_dir=asc&${query}${marker}`))).servers);
    } while (pages.at(-1).length === 10);
    return pages.flat();
  }
  const column = (list, field) => list.map((server) => server[field]);
  expect(column(await walk('sort_key=uuid'), 'id')).toEqual(column(servers, 'id').sort());
  expect(column(await walk('sort_key=display_name'), 'name')).toEqual(column(servers, 'name').sort());
  const sieved = column(servers, 'name').filter((name) => /[24]-/.test(name));
  expect(column(await walk('sort_key=display_name&name=[24]-'), 'name')).toEqual(sieved.sort());
});
