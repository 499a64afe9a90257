import type { ReactNode } from "react";
import { Icon } from "./Icon.tsx";

interface Props {
  readonly title: string;
  readonly onClose: () => void;
  readonly children: ReactNode;
}

function open(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
}

export function Dialog({ title, onClose, children }: Props): ReactNode {
  return (
    <dialog ref={open} onClose={onClose} aria-label={title}>
      <header className="section-head">
        <h2>{title}</h2>
        <button type="button" className="icon-button" onClick={onClose} aria-label="Close">
          <Icon name="cross" />
        </button>
      </header>
      {children}
    </dialog>
  );
}
