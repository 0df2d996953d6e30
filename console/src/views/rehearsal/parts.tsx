// What the two answers share.
import type { ReactNode, SubmitEvent } from 'react';
import { Link } from 'wouter';
import { path } from '../../api/http.ts';
import { count } from '../../ui/format.ts';
import { Loaded, type Answer } from '../../ui/Loaded.tsx';
import { Ago, Simulated } from '../../ui/marks.tsx';
import { Card } from '../../ui/Page.tsx';
import './rehearsal.css';

interface BenchProps<Body> {
  readonly form: ReactNode;
  /** On the form's button. */
  readonly action: string;
  readonly submit: (event: SubmitEvent) => void;
  readonly answer: Answer<Body> | undefined;
  /** Until something is asked. */
  readonly empty: ReactNode;
  readonly children: (body: Body) => ReactNode;
}

const WAITING = 'Reading the cloud and rehearsing. A large cloud takes some seconds.';

/** A question beside its answer. */
export const Bench = <Body,>({ form, action, submit, answer, empty, children }: BenchProps<Body>) => (
  <div className="bench">
    <form className="card bench-form" aria-label="Question" onSubmit={submit}>
      {form}
      <button className="primary">{action}</button>
    </form>
    <div className="stack">
      {answer ? (
        <Loaded answer={answer} waiting={WAITING}>
          {children}
        </Loaded>
      ) : (
        <Card>{empty}</Card>
      )}
    </div>
  </div>
);

interface VerdictProps {
  readonly isGood: boolean;
  readonly title: string;
  readonly children: ReactNode;
}

export const Verdict = ({ isGood, title, children }: VerdictProps) => (
  <section className={`card verdict tone-${isGood ? 'good' : 'bad'}`} aria-label="Answer">
    <span className="verdict-mark" aria-hidden>
      {isGood ? '✓' : '!'}
    </span>
    <div className="verdict-words">
      <div role="status">
        <h2>{title}</h2>
      </div>
      {children}
    </div>
  </section>
);

export const Sentences = ({ items }: { readonly items: readonly string[] }) =>
  items.length > 0 && (
    <ul className="sentences">
      {items.map((sentence, at) => (
        <li key={at}>{sentence}</li>
      ))}
    </ul>
  );

export const Footnote = ({ takenAt }: { readonly takenAt: string }) => (
  <small className="muted">
    The cloud was read <Ago at={takenAt} />. Nothing was changed.
  </small>
);

/** One figure, if it does not change. */
export const Change = ({ before, after, write = count }: { before: number; after: number; write?: typeof count }) =>
  write(before) === write(after) ? (
    write(after)
  ) : (
    <span className="nowrap">
      <span className="muted">
        {write(before)} <span aria-hidden>→</span>
        <span className="for-screen-readers">becomes</span>
      </span>{' '}
      <strong>{write(after)}</strong>
    </span>
  );

/** A bare-metal node goes by its UUID. */
const NODE = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

export const HostLink = ({ name, simulated }: { readonly name: string; readonly simulated?: boolean }) => (
  <span className="host-name">
    <Link href={NODE.test(name) ? path`/nodes/${name}` : path`/fleet/hosts/${name}`} className="clip" title={name}>
      {NODE.test(name) ? `Node ${name.slice(0, 8)}` : name}
    </Link>
    {simulated && <Simulated />}
  </span>
);

export const ServerLink = ({ id, name }: { readonly id: string; readonly name: string | null }) => (
  <Link href={path`/servers/${id}`} className="clip" title={name ?? id}>
    {name ?? id}
  </Link>
);
