import { useEffect, useId, useRef, useState, type ReactNode, type SubmitEvent } from 'react';
import type { Call } from '../api/http.ts';
import { useAction } from '../api/queries.ts';
import { Failure } from './Loaded.tsx';

interface ActionProps {
  /** On the button, and on the one that goes ahead. */
  readonly label: string;
  /** The dialog's question. */
  readonly title: string;
  readonly destructive?: boolean;
  /** Without one, only `onDone` happens. */
  readonly call?: Call;
  readonly onDone?: () => void;
  /** What will happen, and any fields. */
  readonly children: ReactNode;
}

function ActionDialog({ onClose, ...props }: ActionProps & { readonly onClose: () => void }) {
  const { label, title, destructive, call, onDone, children } = props;
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = () => dialog.current?.close();
  const action = useAction<Call>((given) => given, onDone);
  useEffect(() => dialog.current?.showModal(), []);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (!call) {
      close();
      onDone?.();
    } else if (!action.isPending) action.mutate(call, { onSuccess: close });
  }
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        <Failure error={action.error} />
        <div className="row end">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button className={destructive ? 'danger' : 'primary'} aria-disabled={action.isPending}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** Asks first, in a dialog that stays open to show a refusal. */
export function ActionButton({ className, ...action }: ActionProps & { readonly className?: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" className={className} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {action.label}
      </button>
      {isOpen && <ActionDialog {...action} onClose={() => setOpen(false)} />}
    </>
  );
}
