import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { Status } from '../../ui/marks.tsx';
import type { Node } from './records.ts';

export const NodeState = ({ node }: { readonly node: Node }) => (
  <>
    <Status value={node.provision_state} />
    {node.maintenance && <Status value="maintenance" />}
  </>
);

export const powerOf = ({ power_state: state }: Node): string =>
  state === null ? 'Unknown' : state === 'power on' ? 'On' : 'Off';

export const ServerLink = ({ node: { instance_uuid: id, instance_info: info } }: { readonly node: Node }) =>
  id !== null && (
    <Link href={path`/servers/${id}`} className="clip">
      {typeof info.display_name === 'string' ? info.display_name : id}
    </Link>
  );
