import { useRoute } from 'wouter';
import { NodeList } from './NodeList.tsx';
import { NodePage } from './NodePage.tsx';

export default function Nodes() {
  const [isNode, params] = useRoute('/nodes/:id');
  return isNode ? <NodePage id={params.id} /> : <NodeList />;
}
