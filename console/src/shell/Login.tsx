import { useMutation } from '@tanstack/react-query';
import { useEffect, useState, type SubmitEvent } from 'react';
import { logIn } from '../api/login.ts';
import type { Lapsed } from '../api/session.ts';
import { TextField } from '../ui/fields.tsx';
import { Failure, Notice } from '../ui/Loaded.tsx';
import mark from './mark.svg';

export function Login({ lapsed }: { readonly lapsed?: Lapsed }) {
  const [name, setName] = useState(lapsed?.user.name ?? '');
  const [password, setPassword] = useState('');
  const attempt = useMutation({ mutationFn: () => logIn(name.trim(), password, lapsed?.project.id) });
  useEffect(() => {
    document.title = 'Log in · Berth';
  }, []);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!attempt.isPending) attempt.mutate();
  }
  return (
    <main className="login">
      <form className="card card-body stack" onSubmit={submit}>
        <h1 className="brand">
          <img src={mark} alt="" /> Berth
        </h1>
        {lapsed && <Notice>Your login has expired. Log in again to carry on where you were.</Notice>}
        <TextField
          label="User name"
          value={name}
          onChange={setName}
          autoComplete="username"
          autoCapitalize="none"
          autoFocus={!lapsed}
          required
        />
        <TextField
          label="Password"
          type="password"
          value={password}
          onChange={setPassword}
          autoComplete="current-password"
          autoFocus={lapsed !== undefined}
          required
        />
        <Failure error={attempt.error} />
        <button className="primary" aria-disabled={attempt.isPending}>
          Log in
        </button>
        <small className="muted">
          On a new cloud, the password of <code>admin</code> is in <code>clouds.yaml</code> in the data directory.
        </small>
      </form>
    </main>
  );
}
