import { type InputHTMLAttributes, type ReactNode, useId } from "react";

interface Props extends InputHTMLAttributes<HTMLInputElement> {
  readonly label: string;
  /** What it does, and what it costs. */
  readonly hint?: string;
}

export function Field({ label, hint, ...input }: Props): ReactNode {
  const id = useId();
  return (
    <div className={`field ${input.type ?? "text"}`}>
      <label htmlFor={id}>{label}</label>
      <input id={id} aria-describedby={hint && `${id}-hint`} {...input} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
