import { useState } from 'react';
import { ActionButton } from '../../../ui/ActionButton.tsx';

function download(text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/yaml' }));
  Object.assign(document.createElement('a'), { href, download: 'trait_based_networking.yaml' }).click();
  URL.revokeObjectURL(href);
}

/** `onDiscard` is given if there is a draft. */
export function FileActions({ text, onDiscard }: { readonly text: string; readonly onDiscard?: () => void }) {
  const [copied, setCopied] = useState<string>();
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setCopied(text),
      () => download(text),
    );
  return (
    <>
      {onDiscard && (
        <ActionButton label="Discard" title="Discard your draft?" destructive onDone={onDiscard}>
          <p>The editor goes back to the rules that the cloud has loaded.</p>
        </ActionButton>
      )}
      {/* Browsers offer the clipboard only over HTTPS and on loopback. */}
      {isSecureContext && (
        <button aria-live="polite" onClick={() => void copy()}>
          {copied === text ? 'Copied' : 'Copy'}
        </button>
      )}
      <button onClick={() => download(text)}>Download</button>
    </>
  );
}
