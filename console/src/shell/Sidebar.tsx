import { useMutation } from '@tanstack/react-query';
import { Fragment, useState } from 'react';
import { Link } from 'wouter';
import { logOut, switchProject } from '../api/login.ts';
import type { Named, Session } from '../api/session.ts';
import { SelectField } from '../ui/fields.tsx';
import { Failure } from '../ui/Loaded.tsx';
import mark from './mark.svg';
import type { Section } from './sections.ts';
import { THEMES, applyTheme, storedTheme } from './theme.ts';

function Account({ session }: { readonly session: Session }) {
  const [theme, setTheme] = useState(storedTheme);
  const switching = useMutation({ mutationFn: (project: Named) => switchProject(session, project) });
  function chooseProject(wanted: string): void {
    const project = session.projects.find(({ id }) => id === wanted);
    if (project) switching.mutate(project);
  }
  function chooseTheme(chosen: string): void {
    applyTheme(chosen);
    setTheme(chosen);
  }
  return (
    <div className="account">
      <SelectField
        label="Project"
        value={session.project.id}
        options={session.projects.map(({ id, name }) => ({ value: id, label: name }))}
        onChange={chooseProject}
      />
      <Failure error={switching.error} />
      <SelectField label="Theme" value={theme} options={THEMES} onChange={chooseTheme} />
      <div className="account-user">
        <span className="clip" title={session.user.name}>
          {session.user.name}
        </span>
        <button type="button" onClick={() => void logOut(session)}>
          Log out
        </button>
      </div>
    </div>
  );
}

interface SidebarProps {
  readonly session: Session;
  readonly sections: readonly Section[];
  readonly current?: Section;
}

export function Sidebar({ session, sections, current }: SidebarProps) {
  // Only a narrow window hides the menu.
  const [isOpen, setOpen] = useState(false);
  return (
    <header className="sidebar" data-open={isOpen}>
      <div className="sidebar-top">
        <Link href="/" className="brand">
          <img src={mark} alt="" /> Berth
        </Link>
        <button type="button" className="menu-button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Menu
        </button>
      </div>
      <nav aria-label="Main">
        {sections.map((section, at) => (
          <Fragment key={section.path}>
            {section.group !== sections[at - 1]?.group && <span className="menu-group">{section.group}</span>}
            <Link href={section.path} aria-current={section === current && 'page'} onClick={() => setOpen(false)}>
              {section.label}
            </Link>
          </Fragment>
        ))}
      </nav>
      <Account session={session} />
    </header>
  );
}
