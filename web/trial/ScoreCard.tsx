import { Fragment, type ReactNode } from "react";
import type { Score } from "../../src/core/score.ts";
import { along, decimal } from "../format.ts";
import { Facts } from "../parts/Heading.tsx";
import { Status } from "../parts/Status.tsx";
import { Panels } from "./Panels.tsx";

const SOURCES = {
  fixture: "source: fixture, which says nothing about the agent",
  raw_exchange: "source: raw exchange",
  missing: "source: missing",
};

/** Draws every Score: a gate, a rubric, or any other scorer's. */
export function ScoreCard({ score }: { readonly score: Score }): ReactNode {
  const { scorer, passed, gate, threshold, source, judge, failure_mode, hard_failures = [] } = score;
  const facts = [
    source && SOURCES[source],
    judge && `judged by ${judge.model}`,
    score.partial && "judged criteria left out",
    failure_mode && `failure mode: ${failure_mode}`,
    hard_failures.length > 0 && `hard failure: ${hard_failures.join(", ")}`,
  ];
  return (
    <article className={`score ${passed ? "good" : "bad"}`}>
      <header>
        <h3 className="mono">{scorer}</h3>
        {!gate && (
          <span className="against">
            <Bar value={score.score} threshold={threshold} />
            <b>{decimal(score.score)}</b>
            {threshold !== undefined && <span className="muted">{`needs ${decimal(threshold)}`}</span>}
          </span>
        )}
        <Status of={passed ? "passed" : "failed"} />
      </header>
      {score.reason && <p className="reason">{score.reason}</p>}
      <Metrics score={score} />
      <Panels panels={score.details ?? []} />
      {facts.some(Boolean) && <Facts facts={facts} />}
    </article>
  );
}

function Metrics({ score: { metrics = {}, weights, notes, hard_failures } }: { readonly score: Score }): ReactNode {
  if (Object.keys(metrics).length === 0) return null;
  return (
    <div className="metrics">
      {Object.entries(metrics).map(([name, value]) => {
        const weight = weights?.[name];
        // Beside weighted metrics, a whole number with no weight is a count and not a share.
        const isCount = value > 1 || (Number.isInteger(value) && weights !== undefined && weight === undefined);
        return (
          <Fragment key={name}>
            <span className={hard_failures?.includes(name) ? "metric short" : "metric"}>{name}</span>
            {isCount ? <span /> : <Bar value={value} />}
            <b>{isCount ? Number(value.toFixed(2)) : decimal(value)}</b>
            <span className="muted" title="Weight">
              {weight !== undefined && `×${weight}`}
            </span>
            {notes?.[name] && <p className="muted">{notes[name]}</p>}
          </Fragment>
        );
      })}
    </div>
  );
}

function Bar({ value, threshold }: { readonly value: number; readonly threshold?: number }): ReactNode {
  return (
    <span className="bar">
      <i style={{ width: along(value) }} />
      {threshold !== undefined && <i className="threshold" style={{ left: along(threshold) }} />}
    </span>
  );
}
