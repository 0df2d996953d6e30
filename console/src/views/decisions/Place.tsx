import { createContext, use } from 'react';
import { Link } from 'wouter';
import type { Destination, Explanation } from '../../../../src/scheduling/index.ts';
import { path } from '../../api/http.ts';

/** What people call the nodes of a decision, by UUID. */
export const NodeNames = createContext<Explanation['node_names']>(undefined);

function pageOf(kind: string, name: string): string | undefined {
  if (kind === 'host' || kind === 'gateway') return path`/fleet/hosts/${name}`;
  if (kind === 'node') return path`/nodes/${name}`;
  return kind === 'pool' ? '/pools' : undefined;
}

interface PlaceProps {
  readonly kind: string;
  readonly at: Pick<Destination, 'name' | 'label'>;
}

/** A host, node, pool, gateway or driver, as far as the user may know it. */
export function Place({ kind, at: { name, label } }: PlaceProps) {
  const names = use(NodeNames);
  if (name === undefined) return label ?? `a ${kind}`;
  const href = pageOf(kind, name);
  return href ? <Link href={href}>{names?.[name] ?? name}</Link> : name;
}
