import type { ReactNode } from "react";
import { dollars, percent } from "../../src/core/text.ts";
import type { TargetFigures } from "../../src/core/views.ts";
import { along, range } from "../format.ts";

/** Leaves room to the right of the dearest target. */
const MARGIN = 1.1;

/** Pass rate against cost. The line joins the targets that no other beats on both. */
export function CostPlot({ targets }: { readonly targets: readonly TargetFigures[] }): ReactNode {
  const points = targets
    .flatMap(({ name, pass_rate, cost_usd }) =>
      pass_rate && cost_usd ? { name, ...pass_rate, cost: cost_usd.value } : [],
    )
    .sort((a, b) => a.cost - b.cost || b.value - a.value);
  const right = (points.at(-1)?.cost ?? 0) * MARGIN;
  if (points.length < 2 || right === 0) return null;
  const frontier = points.filter((point, index) => points.slice(0, index).every(({ value }) => value < point.value));
  return (
    <figure className="card plot">
      <figcaption>
        <span>Quality against cost</span>
        <span className="muted">up and left is better</span>
      </figcaption>
      <div className="chart">
        <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
          <polyline points={frontier.map(({ cost, value }) => `${cost / right},${1 - value}`).join(" ")} />
        </svg>
        <small className="axis-top">100%</small>
        <small className="axis-bottom">0</small>
        <small className="axis-right">{`${dollars(right)} a trial`}</small>
        {points.map((point) => {
          const { name, cost, value, low, high } = point;
          const words = `${name}: ${percent(value)} pass (${range(point, percent)}) for ${dollars(cost)} a trial`;
          const side = cost / right > 0.6 ? "before" : "after";
          return (
            <span
              key={name}
              className={frontier.includes(point) ? "spot best" : "spot"}
              style={{ left: along(cost / right) }}
              role="img"
              aria-label={words}
              title={words}
            >
              <i className="whisker" style={{ bottom: along(low), height: along(high - low) }} />
              <i className="point" style={{ bottom: along(value) }} />
              <small className={side} style={{ bottom: along(value) }}>
                {name}
              </small>
            </span>
          );
        })}
      </div>
    </figure>
  );
}
