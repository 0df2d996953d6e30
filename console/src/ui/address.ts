import { useSearchParams } from 'wouter';

/**
 * One value of the address's query; empty text when it is absent. Changing a filter returns lists to their first page.
 * Only `push` makes an entry in the browser's history.
 */
export function useQueryParam(name: string, { push = false } = {}): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  function set(value: string): void {
    const next = new URLSearchParams(location.search);
    if (!name.endsWith('marker')) for (const key of [...next.keys()]) if (key.endsWith('marker')) next.delete(key);
    if (value === '') next.delete(name);
    else next.set(name, value);
    setParams(next, { replace: !push });
  }
  return [params.get(name) ?? '', set];
}
