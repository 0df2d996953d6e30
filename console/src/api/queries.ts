import {
  QueryClient,
  keepPreviousData,
  useMutation,
  useQuery,
  type UseMutationResult,
  type UseQueryResult,
} from '@tanstack/react-query';
import { flushSync } from 'react-dom';
import { ApiError, bodyOf, exchange, type Call } from './http.ts';
import { currentSession, lapseSession, onSessionChange } from './session.ts';

const isPassing = (error: Error): boolean => error instanceof ApiError && [0, 502, 503, 504].includes(error.status);

export const queryClient = new QueryClient({
  defaultOptions: {
    // A cloud on this machine answers when the browser thinks that it is offline.
    queries: { networkMode: 'always', retry: (failures, error) => failures < 1 && isPassing(error) },
    mutations: { networkMode: 'always' },
  },
});

onSessionChange(() => queryClient.clear());

/** Calls as the user who is logged in. A 401 leads to the login form, at the same address. */
export async function request<Body>(call: Call, signal?: AbortSignal): Promise<Body> {
  const token = currentSession()?.token ?? '';
  try {
    return await bodyOf<Body>(await exchange(call, token, signal));
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) lapseSession(token);
    throw error;
  }
}

export interface Reading<Body> {
  /** Milliseconds until it is read again, while the tab is in sight. */
  readonly poll?: number | ((body: Body | undefined) => number | false);
  /** Shows the last answer while that to a changed call is on its way. */
  readonly keepPrevious?: boolean;
  /** For costly questions: asks again only when the call changes. */
  readonly once?: boolean;
}

/** Reads something, with a GET or with a POST that changes nothing. Without a call it waits. */
export function useApi<Body>(call: Call | undefined, reading: Reading<Body> = {}): UseQueryResult<Body> {
  const { poll, keepPrevious, once } = reading;
  return useQuery<Body>({
    queryKey: [call],
    queryFn: ({ signal }) => request<Body>(call as Call, signal),
    enabled: call !== undefined,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    staleTime: once ? Infinity : 0,
    gcTime: once ? 0 : 60_000,
    refetchInterval: ({ state }) => {
      if (state.error && !isPassing(state.error)) return false;
      return typeof poll === 'function' ? poll(state.data) : (poll ?? false);
    },
  });
}

/** Changes something, and then reads again whatever is on the page. */
export const useAction = <Input = void, Body = unknown>(
  callFor: (input: Input) => Call,
  onDone?: (body: Body) => void,
): UseMutationResult<Body, Error, Input> =>
  useMutation({
    mutationFn: (input: Input) => request<Body>(callFor(input)),
    onSuccess(body) {
      // Rendered at once, so that a page which `onDone` left does not ask for what is gone.
      flushSync(() => onDone?.(body));
      void queryClient.invalidateQueries();
    },
  });
