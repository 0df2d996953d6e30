import { useApi } from '../../api/queries.ts';
import type { Named } from '../../api/session.ts';
import { gibibytes, mebibytes } from '../../ui/format.ts';
import { Ago } from '../../ui/marks.tsx';
import { Facts } from '../../ui/Page.tsx';
import { ProjectName } from '../../ui/projects.tsx';
import { HOST, HostLink, ZONE, addressesOf, isBareMetal, type Server } from './server.tsx';

/** By a search, since the image may have been deleted. */
function ImageName({ id }: { readonly id: string }) {
  const { data } = useApi<{ images: Named[] }>({ service: 'image', path: '/images', query: { id, visibility: 'all' } });
  return data?.images[0]?.name ?? <code title={id}>{id.slice(0, 8)}</code>;
}

export function ServerFacts({ server }: { readonly server: Server }) {
  const { flavor, image, [HOST]: host } = server;
  const addresses = addressesOf(server);
  return (
    <Facts
      items={{
        Flavor: flavor?.original_name,
        vCPUs: flavor?.vcpus,
        Memory: flavor && mebibytes(flavor.ram),
        Disk: flavor && gibibytes(flavor.disk),
        Image: image && <ImageName id={image.id} />,
        Host: host && <HostLink name={host} isNode={isBareMetal(flavor)} />,
        Zone: server[ZONE],
        Addresses: addresses.length > 0 && addresses.map((address, at) => <div key={at}>{address}</div>),
        'Key pair': server.key_name,
        Project: <ProjectName id={server.tenant_id} lookUp />,
        Created: <Ago at={server.created} />,
        'Locked because': server.locked_reason,
        Description: server.description,
      }}
    />
  );
}
