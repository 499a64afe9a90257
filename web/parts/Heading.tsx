import type { ReactNode } from "react";

interface Props {
  readonly title: string;
  /** Links to the views above this one, outermost first. */
  readonly trail?: readonly (readonly [title: string, link: string])[];
  readonly badge?: ReactNode;
  readonly facts?: readonly ReactNode[];
  /** Its buttons. */
  readonly children?: ReactNode;
}

export function Heading({ title, trail = [], badge, facts = [], children }: Props): ReactNode {
  return (
    <header className="heading">
      <title>{`${title} · Fairtrial`}</title>
      <div>
        {trail.length > 0 && (
          <nav className="trail" aria-label="Breadcrumb">
            {trail.map(([name, link]) => (
              <a key={link} href={link}>
                {name}
              </a>
            ))}
          </nav>
        )}
        <div className="title">
          {badge}
          <h1>{title}</h1>
        </div>
        <Facts facts={facts} />
      </div>
      <div className="actions">{children}</div>
    </header>
  );
}

export function Facts({ facts }: { readonly facts: readonly ReactNode[] }): ReactNode {
  return <p className="facts">{facts.map((fact, index) => fact && <span key={index}>{fact}</span>)}</p>;
}
