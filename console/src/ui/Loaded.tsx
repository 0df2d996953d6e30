import type { ReactNode } from 'react';
import { ApiError } from '../api/http.ts';
import type { Tone } from './marks.tsx';

export interface Answer<Data> {
  readonly data: Data | undefined;
  readonly error: Error | null;
  readonly refetch: () => unknown;
}

export const Loading = ({ children = 'Loading…' }: { readonly children?: ReactNode }) => (
  <div className="state loading" role="status">
    <span className="spinner" aria-hidden />
    {children}
  </div>
);

export const Empty = ({ title, children }: { readonly title: string; readonly children?: ReactNode }) => (
  <div className="state empty">
    <strong>{title}</strong>
    {children && <div className="muted">{children}</div>}
  </div>
);

export const Notice = ({ tone = 'info', children }: { readonly tone?: Tone; readonly children: ReactNode }) => (
  <div className={`notice tone-${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
    {children}
  </div>
);

/** Shows nothing without an error. */
export function Failure({ error, retry }: { readonly error: Error | null; readonly retry?: () => unknown }) {
  if (!error) return null;
  const requestId = error instanceof ApiError && error.status >= 500 ? error.requestId : null;
  return (
    <Notice tone="bad">
      <span>
        {error.message} {requestId && <code>{requestId}</code>}
      </span>
      {retry && (
        <button type="button" onClick={() => void retry()}>
          Try again
        </button>
      )}
    </Notice>
  );
}

interface LoadedProps<Data> {
  readonly answer: Answer<Data>;
  /** In place of an empty list. */
  readonly empty?: ReactNode;
  readonly waiting?: ReactNode;
  readonly children: (data: Data) => ReactNode;
}

/** The loading, empty and error states. What was read earlier stays below an error, unless it is now refused. */
export function Loaded<Data>({ answer: { data, error, refetch }, empty, waiting, children }: LoadedProps<Data>) {
  const isRefused = error instanceof ApiError && error.status >= 400 && error.status < 500;
  const failure = <Failure error={error} retry={isRefused ? undefined : refetch} />;
  if (data === undefined || isRefused) return error ? failure : <Loading>{waiting}</Loading>;
  return (
    <>
      {failure}
      {empty !== undefined && Array.isArray(data) && data.length === 0 ? empty : children(data)}
    </>
  );
}
