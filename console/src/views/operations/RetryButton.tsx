import { path } from '../../api/http.ts';
import { useAction } from '../../api/queries.ts';
import { useCan } from '../../api/session.ts';
import { Failure } from '../../ui/Loaded.tsx';

/** Only for an operation whose last try failed. It would be tried again anyway, so this need not ask first. */
export function RetryButton({ operation: { id, attempts } }: { readonly operation: { id: number; attempts: number } }) {
  const retry = useAction(() => ({ service: 'berth', method: 'POST', path: path`/operations/${id}/retry` }));
  if (!useCan('berth:operations:retry') || attempts === 0) return null;
  return (
    <>
      <button
        type="button"
        aria-label={`Retry operation ${id}`}
        aria-disabled={retry.isPending}
        onClick={() => retry.isPending || retry.mutate()}
      >
        Retry
      </button>
      <Failure error={retry.error} />
    </>
  );
}
