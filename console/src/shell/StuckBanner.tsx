import { Link, useLocation } from 'wouter';
import type { Tally } from '../../../src/saga/index.ts';
import { useApi } from '../api/queries.ts';
import { useCan } from '../api/session.ts';
import { counted } from '../ui/format.ts';
import { Notice } from '../ui/Loaded.tsx';

const SUMMARY = { service: 'berth', path: '/operations/summary' } as const;

/** Above every page, for as long as an operation needs an operator. */
export function StuckBanner() {
  const isOnList = useLocation()[0] === '/operations';
  const mayList = useCan('berth:operations:list');
  const { data } = useApi<{ summary: Tally }>(mayList ? SUMMARY : undefined, { poll: isOnList ? 2000 : 10_000 });
  const { stuck = 0, failing = 0 } = data?.summary ?? {};
  if (stuck + failing === 0) return null;
  return (
    <div className="banner">
      <Notice tone={stuck > 0 ? 'bad' : 'warn'}>
        <strong>
          {stuck > 0 && `${counted(stuck, 'operation is', 'operations are')} stuck. `}
          {failing > 0 && `${counted(failing, 'operation is', 'operations are')} failing.`}
        </strong>
        {!isOnList && <Link href="/operations">See operations</Link>}
      </Notice>
    </div>
  );
}
