import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { usePaged } from '../../api/paging.ts';
import { useCan } from '../../api/session.ts';
import { useQueryParam } from '../../ui/address.ts';
import { PagedTable } from '../../ui/DataTable.tsx';
import { Filters, SelectField, TextField } from '../../ui/fields.tsx';
import { gibibytes, sentenceCase } from '../../ui/format.ts';
import { Empty } from '../../ui/Loaded.tsx';
import { Ago, Simulated, Status } from '../../ui/marks.tsx';
import { Card, Page } from '../../ui/Page.tsx';
import { ProjectName, useProjectFilter } from '../../ui/projects.tsx';
import { useSettled } from '../../ui/timers.ts';
import { POLL_MS, PoolLink, nameOf, type Share } from './parts.tsx';

const STATUSES = 'available creating extending shrinking deleting error extending_error shrinking_error error_deleting'
  .split(' ')
  .map((value) => ({ value, label: sentenceCase(value) }));

const rowsOf = ({ shares }: { shares: Share[] }) => shares;

export function ShareList() {
  const [search, setSearch] = useQueryParam('search');
  const [status, setStatus] = useQueryParam('status');
  const [pool, setPool] = useQueryParam('pool');
  const projects = useProjectFilter();
  const seesPools = useCan('share:list_by_host');
  const [part, host] = [useSettled(search.trim()), useSettled(seesPools ? pool.trim() : '')];
  // For a tenant, all tenants means its own.
  const query = { 'name~': part, status, host, all_tenants: true, project_id: projects.id };
  const list = usePaged(
    { service: 'share', path: '/shares/detail', query },
    { rowsOf, markerOf: ({ id }) => id, poll: POLL_MS },
  );
  return (
    <Page title="Shares" lead="File shares, the newest first.">
      <Filters>
        <TextField label="Search" type="search" placeholder="Part of a name" value={search} onChange={setSearch} />
        {seesPools && (
          <TextField label="Pool" type="search" placeholder="host@backend#pool" value={pool} onChange={setPool} />
        )}
        <SelectField label="Status" none="Any" options={STATUSES} value={status} onChange={setStatus} />
        {projects.field}
      </Filters>
      <Card flush>
        <PagedTable
          label="Shares"
          list={list}
          keyOf={({ id }) => id}
          empty={
            part || status || host ? (
              <Empty title="No share matches">
                {part ? 'The search minds capital letters.' : 'Try fewer filters.'}
              </Empty>
            ) : (
              <Empty title="No shares yet">
                Make one with <code>openstack share create</code>.
              </Empty>
            )
          }
          columns={[
            {
              header: 'Name',
              cell: (share) => (
                <Link href={path`/shares/${share.id}`} className="clip" title={nameOf(share)}>
                  {nameOf(share)}
                </Link>
              ),
            },
            { header: 'Status', cell: (share) => <Status value={share.status} /> },
            { header: 'Size', numeric: true, cell: ({ size }) => gibibytes(size) },
            { header: 'Type', minor: true, cell: (share) => <span className="clip">{share.share_type_name}</span> },
            {
              header: seesPools ? 'Pool' : 'Zone',
              minor: true,
              cell: (share) => (
                <span className="row">
                  {seesPools ? <PoolLink name={share.host} /> : share.availability_zone}
                  {share['berth:simulated'] && <Simulated />}
                </span>
              ),
            },
            projects.isAll && { header: 'Project', minor: true, cell: (row) => <ProjectName id={row.project_id} /> },
            { header: 'Created', minor: true, cell: (share) => <Ago at={share.created_at} /> },
          ]}
        />
      </Card>
    </Page>
  );
}
