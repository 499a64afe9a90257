import type { ReactNode } from "react";

export interface Tile {
  readonly title: string;
  readonly value: string;
  readonly note?: string | null | false;
}

export function Tiles({ tiles }: { readonly tiles: readonly Tile[] }): ReactNode {
  return (
    <dl className="card tiles">
      {tiles.map(({ title, value, note }) => (
        <div key={title}>
          <dt>{title}</dt>
          <dd className="figure">{value}</dd>
          <dd className="muted">{note}</dd>
        </div>
      ))}
    </dl>
  );
}
