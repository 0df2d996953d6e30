import { Suspense, useEffect, useRef } from 'react';
import { Link, Redirect, Router, useLocation } from 'wouter';
import { lapseSession, useSessionState, type Session } from '../api/session.ts';
import { Empty, Loading } from '../ui/Loaded.tsx';
import { Page } from '../ui/Page.tsx';
import { Boundary } from './Boundary.tsx';
import { Login } from './Login.tsx';
import { SECTIONS, type Section } from './sections.ts';
import { Sidebar } from './Sidebar.tsx';
import { StuckBanner } from './StuckBanner.tsx';

const BASE = '/console';
/** The most that a timer can wait. */
const LONGEST_MS = 2 ** 31 - 1;

const Dead = ({ title, children }: { readonly title: string; readonly children: string }) => (
  <Page title={title}>
    <Empty title={children}>
      <Link href="/">Go to the first page</Link>
    </Empty>
  </Page>
);

function View({ section, open }: { readonly section?: Section; readonly open: readonly Section[] }) {
  const [location] = useLocation();
  const [home] = open;
  // `~` marks an address outside the base.
  if (home && ['/', '~/'].includes(location)) return <Redirect href={home.path} replace />;
  if (!section) return <Dead title="Not found">There is no page at this address.</Dead>;
  if (!open.includes(section)) return <Dead title={section.label}>Your roles do not allow this page.</Dead>;
  return <section.View />;
}

function Shell({ session }: { readonly session: Session }) {
  const [location] = useLocation();
  const open = SECTIONS.filter(({ rule }) => session.allowed.includes(rule));
  const section = SECTIONS.find(({ path }) => `${location}/`.startsWith(`${path}/`));
  const main = useRef<HTMLElement>(null);

  // As after loading a page: the keyboard starts at its top, and screen readers hear of it.
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [location]);

  useEffect(() => {
    const timer = setTimeout(() => lapseSession(session.token), Math.min(session.expiresAt - Date.now(), LONGEST_MS));
    return () => clearTimeout(timer);
  }, [session]);

  return (
    <div className="shell">
      <Sidebar session={session} sections={open} current={section} />
      <main ref={main} tabIndex={-1}>
        <StuckBanner />
        <Boundary key={location}>
          <Suspense fallback={<Loading />}>
            <View section={section} open={open} />
          </Suspense>
        </Boundary>
      </main>
    </div>
  );
}

/** The login form has no address of its own, so logging in leads to whatever page was asked for. */
export function App() {
  const { session, lapsed } = useSessionState();
  return (
    <Router base={BASE}>{session ? <Shell key={session.token} session={session} /> : <Login lapsed={lapsed} />}</Router>
  );
}
