import type { ReactNode } from "react";
import { Dot, wordFor } from "../parts/Dots.tsx";

const WINDOW = 10;

interface Props {
  readonly marks: string;
  readonly current: number;
  readonly link: (trial: number) => string;
}

export function Repeats({ marks, current, link }: Props): ReactNode {
  if (marks.length < 2) return null;
  const start = Math.max(0, Math.min(current - WINDOW / 2, marks.length - WINDOW));
  return (
    <nav className="tabs" aria-label="Repeats">
      {[...marks.slice(start, start + WINDOW)].map((mark, index) => {
        const trial = start + index + 1;
        return (
          <a
            key={trial}
            href={link(trial)}
            aria-current={trial === current}
            aria-label={`Trial ${trial}: ${wordFor(mark)}`}
          >
            <Dot mark={mark} /> {trial}
          </a>
        );
      })}
    </nav>
  );
}
