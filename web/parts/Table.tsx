import type { ReactNode } from "react";

interface Props {
  readonly className?: string;
  /** The header's cells. */
  readonly head: ReactNode;
  readonly children: ReactNode;
}

/** A table in a card, which scrolls sideways when it must. */
export function Table({ className, head, children }: Props): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div className="card scroll" tabIndex={0}>
      <table className={className}>
        <thead>
          <tr>{head}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function NumberHeads({ titles }: { readonly titles: readonly string[] }): ReactNode {
  return titles.map((title) => (
    <th key={title} className="number">
      {title}
    </th>
  ));
}

export function NumberCells({ values }: { readonly values: readonly ReactNode[] }): ReactNode {
  return values.map((value, column) => (
    <td key={column} className="number">
      {value}
    </td>
  ));
}
