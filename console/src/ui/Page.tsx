import { useEffect, useId, type ReactNode } from 'react';
import { Link } from 'wouter';

interface PageProps {
  readonly title: string;
  /** The list that this page belongs to. */
  readonly parent?: { readonly href: string; readonly label: string };
  /** Beside the title: badges. */
  readonly marks?: ReactNode;
  readonly lead?: ReactNode;
  readonly actions?: ReactNode;
  readonly children?: ReactNode;
}

export function Page({ title, parent, marks, lead, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Berth`;
  }, [title]);
  return (
    <div className="page">
      <header className="page-head">
        <div className="page-title">
          {parent && (
            <Link href={parent.href} className="page-parent">
              <span aria-hidden>← </span>
              {parent.label}
            </Link>
          )}
          <div className="row">
            <h1>{title}</h1>
            {marks}
          </div>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  readonly title?: ReactNode;
  readonly actions?: ReactNode;
  /** For a table, which reaches the card's edges. */
  readonly flush?: boolean;
  readonly children: ReactNode;
}

export function Card({ title, actions, flush, children }: CardProps) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={title ? id : undefined}>
      {(title ?? actions) && (
        <div className="card-head">
          {title && <h2 id={id}>{title}</h2>}
          {actions && <div className="row">{actions}</div>}
        </div>
      )}
      <div className={flush ? 'card-flush' : 'card-body'}>{children}</div>
    </section>
  );
}

/** Names and values. Those without a value are left out. */
export function Facts({ items }: { readonly items: Readonly<Record<string, ReactNode>> }) {
  const given = Object.entries(items).filter(([, value]) => Boolean(value) || value === 0);
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
