import type { FixesView } from '../../../../src/app/fixes/routes.ts';
import { path } from '../../api/http.ts';
import { useApi } from '../../api/queries.ts';
import { Fixes } from '../../explanations/Fixes.tsx';
import { Loaded, Notice } from '../../ui/Loaded.tsx';
import { Card } from '../../ui/Page.tsx';

function Found({ state, scope, fixes, cut_short }: FixesView) {
  if (state === 'fits-now') return <Notice tone="good">The same request would fit now. Make it again.</Notice>;
  if (state === 'nothing-to-fix')
    return <p className="muted">The request no longer stands, so there is nothing to fix.</p>;
  return <Fixes fixes={fixes} scope={scope} cutShort={cut_short} />;
}

/** For a server whose newest decision found no host. The search is costly, so it runs again only when asked to. */
export function LiveFixes({ id }: { readonly id: string }) {
  const answer = useApi<FixesView>({ service: 'berth', path: path`/decisions/${id}/fixes` }, { once: true });
  const again = (
    <button
      type="button"
      aria-disabled={answer.isFetching}
      onClick={() => void answer.refetch({ cancelRefetch: false })}
    >
      Look again
    </button>
  );
  return (
    <Card title="What would fix it" actions={again}>
      <Loaded answer={answer} waiting="Looking for the smallest fixes…">
        {(found) => <Found {...found} />}
      </Loaded>
    </Card>
  );
}
