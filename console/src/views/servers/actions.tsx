import { useState } from 'react';
import { path, type Call } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { useCan, useSession } from '../../api/session.ts';
import { ActionButton } from '../../ui/ActionButton.tsx';
import { TextField } from '../../ui/fields.tsx';
import { Notice } from '../../ui/Loaded.tsx';
import { FlavorChoice } from './choices.tsx';
import { HostLink, isBareMetal, sizeOf, type Server } from './server.tsx';

interface Props {
  readonly server: Server;
}

const actionOn = ({ id }: Server, body: object): Call => ({
  service: 'compute',
  path: path`/servers/${id}/action`,
  body,
});

/** Whether policy and the server's lock allow an action, by its rule. */
function useMay({ locked }: Server): (rule: string) => boolean {
  const { allowed } = useSession();
  return (rule) => allowed.includes(`os_compute_api:${rule}`) && (!locked || allowed.includes('context_is_admin'));
}

const WHILE_MOVING = 'The server stops while it moves. Its old disks are kept until you confirm or revert.';

function Resize({ server }: Props) {
  const [flavorRef, setFlavorRef] = useState('');
  const { flavor: present } = server;
  if (!present) return null;
  return (
    <ActionButton
      label="Resize"
      title={`Resize ${server.name ?? ''}`}
      call={actionOn(server, { resize: { flavorRef } })}
    >
      <p>
        It is now {present.original_name}: {sizeOf(present)}. A disk cannot shrink.
      </p>
      <FlavorChoice
        value={flavorRef}
        onChange={setFlavorRef}
        only={(flavor) => flavor.name !== present.original_name && flavor.disk >= present.disk && !isBareMetal(flavor)}
      />
      <p className="muted">{WHILE_MOVING}</p>
    </ActionButton>
  );
}

function Migrate({ server }: Props) {
  const [host, setHost] = useState('');
  const mayNameHost = useCan('os_compute_api:os-migrate-server:migrate:host');
  const call = actionOn(server, { migrate: { host: host.trim() || null } });
  return (
    <ActionButton label="Migrate" title={`Move ${server.name ?? ''} to another host`} call={call}>
      {mayNameHost && (
        <TextField label="Host" hint="Leave it empty, and Berth chooses." value={host} onChange={setHost} />
      )}
      <p className="muted">{WHILE_MOVING}</p>
    </ActionButton>
  );
}

export function Actions({
  server,
  isBusy,
  onDeleted,
}: Props & { readonly isBusy: boolean; readonly onDeleted: () => void }) {
  const may = useMay(server);
  const canMove = !isBusy && ['ACTIVE', 'SHUTOFF'].includes(server.status) && !isBareMetal(server.flavor);
  return (
    <>
      {canMove && may('servers:resize') && <Resize server={server} />}
      {canMove && may('os-migrate-server:migrate') && <Migrate server={server} />}
      {server.status !== 'UNKNOWN' && may('servers:delete') && (
        <ActionButton
          label="Delete"
          title={`Delete ${server.name ?? ''}?`}
          destructive
          call={{ service: 'compute', method: 'DELETE', path: path`/servers/${server.id}` }}
          onDone={onDeleted}
        >
          <p>The server and its disks are gone for good.{isBusy && ' What it is doing now is cancelled.'}</p>
        </ActionButton>
      )}
    </>
  );
}

/** What a server that has moved waits for. */
export function Verdict({ server }: Props) {
  const may = useMay(server);
  const latest = { service: 'compute', path: '/os-migrations', query: { instance_uuid: server.id, limit: 1 } } as const;
  const { data, isFetchedAfterMount } = useApi<{ migrations: { source_compute: string; dest_compute: string }[] }>(
    may('os-migrations:index') ? latest : undefined,
  );
  const move = isFetchedAfterMount ? data?.migrations[0] : undefined;
  return (
    <Notice tone="warn">
      <span>
        <strong>
          The server has moved
          {move && (
            <>
              {' '}
              from <HostLink name={move.source_compute} /> to <HostLink name={move.dest_compute} />
            </>
          )}
          .
        </strong>{' '}
        Check that it works, then confirm the move or revert it.
      </span>
      <div className="row">
        {may('servers:revert_resize') && (
          <ActionButton
            label="Revert"
            title="Revert the move?"
            destructive
            call={actionOn(server, { revertResize: null })}
          >
            <p>The server goes back to its old host, flavor and disks. What it has written since the move is lost.</p>
          </ActionButton>
        )}
        {may('servers:confirm_resize') && (
          <ActionButton label="Confirm" title="Confirm the move?" call={actionOn(server, { confirmResize: null })}>
            <p>The server stays where it is. Its old disks are deleted, so it can no longer be reverted.</p>
          </ActionButton>
        )}
      </div>
    </Notice>
  );
}
