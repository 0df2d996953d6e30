import { useEffect, useState } from 'react';
import { useSession } from '../../../api/session.ts';

interface Draft {
  readonly text: string;
  /** The cloud's rules when the draft was begun. */
  readonly base: string;
}

function stored(key: string): Draft | undefined {
  try {
    const { text, base } = JSON.parse(localStorage.getItem(key) ?? '{}') as Record<string, unknown>;
    return typeof text === 'string' && typeof base === 'string' ? { text, base } : undefined;
  } catch {
    return undefined;
  }
}

/** The text in the editor. While it differs from the cloud's, the browser keeps it for this user. */
export function useDraft(loaded: string) {
  const key = `berth.rules-draft.${useSession().user.id}`;
  const [draft, setDraft] = useState(() => stored(key));
  const [isKept, setKept] = useState(true);
  const text = draft?.text ?? loaded;
  const isEdited = text !== loaded;

  // Once the cloud has these very rules, the draft has done its job.
  if (draft && !isEdited) setDraft(undefined);
  useEffect(() => {
    if (stored(key)?.text === loaded) localStorage.removeItem(key);
  }, [key, loaded]);

  function setText(typed: string): void {
    const next = typed === loaded ? undefined : { text: typed, base: draft?.base ?? loaded };
    setDraft(next);
    try {
      if (next) localStorage.setItem(key, JSON.stringify(next));
      else localStorage.removeItem(key);
      setKept(true);
    } catch {
      setKept(false);
    }
  }
  return { text, setText, isEdited, isKept, isBehind: isEdited && draft?.base !== loaded };
}
