import type { CSSProperties } from 'react';
import { count, gibibytes, mebibytes } from '../../ui/format.ts';
import { Badge } from '../../ui/marks.tsx';
import type { CapacityProvider } from './capacity.ts';
import { UsageMeter } from './usage.tsx';

type Inventory = CapacityProvider['inventories'][number];

const FIRST = ['VCPU', 'PCPU', 'MEMORY_MB', 'DISK_GB'];
const rankOf = ({ resource_class: name }: Inventory): number =>
  FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length;

function InventoryRow({ inventory }: { readonly inventory: Inventory }) {
  const { resource_class: name, total, reserved, allocation_ratio: ratio, used, capacity } = inventory;
  const format = (amount: number): string =>
    (amount === 0 ? count : ({ MEMORY_MB: mebibytes, DISK_GB: gibibytes }[name] ?? count))(amount);
  const terms = [
    `${format(total)} in all`,
    reserved > 0 && `${format(reserved)} reserved`,
    ratio !== 1 && `ratio ${ratio}`,
  ];
  return (
    <div>
      <dt>
        <code>{name}</code>
      </dt>
      {capacity > 0 && (
        <dd>
          <UsageMeter label={name} amount={inventory} />
        </dd>
      )}
      <dd>{capacity > 0 ? `${format(used)} of ${format(capacity)}` : `${format(used)} claimed, none on offer`}</dd>
      {(reserved > 0 || ratio !== 1) && <dd className="fleet-note">{terms.filter(Boolean).join(', ')}</dd>}
    </div>
  );
}

interface TreeProps {
  readonly providers: readonly CapacityProvider[];
  readonly below?: string | null;
  readonly depth?: number;
}

/** The root's traits have a card of their own. */
export function ProviderTree({ providers, below = null, depth = 0 }: TreeProps) {
  const level = providers.filter(({ parent_uuid: parent }) => parent === below);
  if (level.length === 0) return null;
  return (
    <ul className="provider-tree" style={{ '--depth': depth } as CSSProperties}>
      {level.map(({ uuid, name, traits, inventories }) => (
        <li key={uuid}>
          <div className="row">
            <strong title={uuid}>{name}</strong>
            {below !== null && traits.map((trait) => <Badge key={trait}>{trait}</Badge>)}
          </div>
          {inventories.length > 0 && (
            <dl>
              {inventories
                .toSorted((a, b) => rankOf(a) - rankOf(b))
                .map((inventory) => (
                  <InventoryRow key={inventory.resource_class} inventory={inventory} />
                ))}
            </dl>
          )}
          <ProviderTree providers={providers} below={uuid} depth={depth + 1} />
        </li>
      ))}
    </ul>
  );
}
