import { Link } from 'wouter';
import { path, type QueryValues } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan, useSession } from '../../api/session.ts';
import { DataTable } from '../../ui/DataTable.tsx';
import { gibibytes } from '../../ui/format.ts';
import { Empty, Loaded, Notice, type Answer } from '../../ui/Loaded.tsx';
import { Ago, Badge, Simulated, Status } from '../../ui/marks.tsx';
import { Card, Facts, Page } from '../../ui/Page.tsx';
import { ProjectName } from '../../ui/projects.tsx';
import { POLL_MS, PoolLink, nameOf, type Share } from './parts.tsx';

interface Export {
  readonly id: string;
  readonly path: string;
  readonly preferred: boolean;
}

interface Rule {
  readonly id: string;
  readonly access_to: string;
  readonly access_level: 'rw' | 'ro';
  readonly state: string;
}

interface Message {
  readonly id: string;
  readonly user_message: string;
  readonly created_at: string;
}

interface Props {
  readonly share: Share;
}

const idOf = ({ id }: { readonly id: string }) => id;

/** Manila's messages start with what was being done. */
const sentenceOf = ({ user_message: text }: Message) => `Could not ${text.replace(/^allocate host/, 'place it')}`;

/** A list that a share's own limits keep short. */
function useList<Row>(key: string, below: string, query?: QueryValues): Answer<Row[]> {
  const call = { service: 'share', path: below, query } as const;
  const { data, error, refetch } = useApi<Record<string, Row[]>>(call, { poll: POLL_MS });
  return { data: data?.[key], error, refetch };
}

function Exports({ share }: Props) {
  const exports = useList<Export>('export_locations', path`/shares/${share.id}/export_locations`);
  return (
    <Card title="Exports" flush>
      <Loaded answer={exports} empty={<Empty title="No exports">It has no storage to mount.</Empty>}>
        {(rows) => (
          <DataTable
            label="Exports"
            rows={rows}
            keyOf={idOf}
            columns={[
              {
                header: share['berth:simulated'] ? 'Path (simulated, so it cannot be mounted)' : 'Path to mount',
                cell: (row) => (
                  <span className="row">
                    <code>{row.path}</code>
                    {row.preferred && rows.length > 1 && <Badge>Preferred</Badge>}
                  </span>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

function AccessRules({ share }: Props) {
  const rules = useList<Rule>('access_list', '/share-access-rules', { share_id: share.id });
  return (
    <Card title="Access rules" flush>
      <Loaded answer={rules} empty={<Empty title="No access rules">Nobody can mount it until one lets them.</Empty>}>
        {(rows) => (
          <DataTable
            label="Access rules"
            rows={rows}
            keyOf={idOf}
            columns={[
              { header: 'Clients', cell: (rule) => rule.access_to },
              { header: 'May', cell: (rule) => (rule.access_level === 'rw' ? 'Read and write' : 'Only read') },
              { header: 'State', cell: (rule) => <Status value={rule.state} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}

const Messages = ({ messages }: { readonly messages: Answer<Message[]> }) => (
  <Card title="Messages" flush>
    <Loaded answer={messages} empty={<Empty title="No messages">Work that fails leaves one here.</Empty>}>
      {(rows) => (
        <DataTable
          label="Messages"
          rows={rows}
          keyOf={idOf}
          columns={[
            { header: 'What went wrong', cell: sentenceOf },
            { header: 'When', numeric: true, cell: (message) => <Ago at={message.created_at} /> },
          ]}
        />
      )}
    </Loaded>
  </Card>
);

const Summary = ({ share, isOwn }: Props & { readonly isOwn: boolean }) => (
  <Card>
    <Facts
      items={{
        Size: gibibytes(share.size),
        Protocol: share.share_proto,
        Type: share.share_type_name,
        Pool: share.host !== undefined && <PoolLink name={share.host} />,
        Zone: share.availability_zone,
        Project: isOwn && <ProjectName id={share.project_id} lookUp />,
        Created: <Ago at={share.created_at} />,
        ID: <code>{share.id}</code>,
      }}
    />
  </Card>
);

function OwnShare({ share }: Props) {
  const messages = useList<Message>('messages', '/messages', { resource_id: share.id });
  const hasFailed = share.status.includes('error');
  const newest = messages.data?.[0];
  const fault = share['berth:backend_fault'];
  return (
    <>
      {hasFailed && messages.data && (
        <Notice tone="bad">{newest ? sentenceOf(newest) : 'It is in error, and no message says why.'}</Notice>
      )}
      {fault && (
        <Notice tone="warn">
          <span>
            Its backend said: <code>{fault}</code>
          </span>
        </Notice>
      )}
      <Summary share={share} isOwn />
      <div className="columns">
        <Exports share={share} />
        <AccessRules share={share} />
      </div>
      <Messages messages={messages} />
    </>
  );
}

/** Another project's public share keeps its rules, messages and decision to itself. */
const PublicShare = ({ share }: Props) => (
  <>
    <Summary share={share} isOwn={false} />
    <Exports share={share} />
  </>
);

export function SharePage({ id }: { readonly id: string }) {
  const answer = useApi<{ share: Share }>({ service: 'share', path: path`/shares/${id}` }, { poll: POLL_MS });
  const found = answer.data?.share;
  const [{ project }, isAdmin] = [useSession(), useCan('context_is_admin')];
  const isOwn = isAdmin || found?.project_id === project.id;
  return (
    <Page
      title={found ? nameOf(found) : 'Share'}
      parent={{ href: '/shares', label: 'Shares' }}
      lead={found?.description}
      marks={
        found && (
          <>
            <Status value={found.status} />
            {found.is_public && <Badge>Public</Badge>}
            {found['berth:simulated'] && <Simulated />}
          </>
        )
      }
      actions={
        found &&
        isOwn && (
          <Link href={path`/decisions/${found.id}`} className="button">
            {found.status === 'error' ? 'How was it decided?' : 'Why is it here?'}
          </Link>
        )
      }
    >
      <Loaded answer={answer}>
        {({ share }) => (isOwn ? <OwnShare share={share} /> : <PublicShare share={share} />)}
      </Loaded>
    </Page>
  );
}
