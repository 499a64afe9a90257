import type { ReactNode } from "react";

interface Props {
  readonly label: string;
  readonly value: string | undefined;
  readonly options: readonly string[];
  /** What choosing none of them is called, when that is allowed. */
  readonly none?: string;
  readonly onChange: (value: string) => void;
}

export function Choice({ label, value = "", options, none, onChange }: Props): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {none && <option value="">{none}</option>}
      {options.map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}
