import type { ReactNode } from "react";
import type { Ranking } from "../../src/core/statistics.ts";
import { dollars, duration, grouped, percent } from "../../src/core/text.ts";
import type { Overview, TargetFigures } from "../../src/core/views.ts";
import { decimal, MEASURES, range, shown } from "../format.ts";
import { Interval } from "../parts/Interval.tsx";
import { Section } from "../parts/Section.tsx";
import { NumberCells, NumberHeads, Table } from "../parts/Table.tsx";
import { type Tile, Tiles } from "../parts/Tiles.tsx";
import { CostPlot } from "./CostPlot.tsx";

/** One target's figures, or several targets ranked. Fixtures have none, since they measure no target. */
export function Targets({ overview: { targets, rankings } }: { readonly overview: Overview }): ReactNode {
  const [first] = targets;
  if (!first || !targets.some(({ pass_rate }) => pass_rate)) return null;
  if (targets.length === 1) return <Tiles tiles={tilesOf(first)} />;
  const order = rankings.find(({ by }) => by === "score")?.targets ?? [];
  const place = ({ name }: TargetFigures): number => order.findIndex(({ target }) => target === name) + 1 || Infinity;
  const ranked = targets.toSorted((a, b) => place(a) - place(b) || 0);
  const head = (
    <>
      <th>Rank</th>
      <th>Target</th>
      <th>Pass rate</th>
      <NumberHeads titles={["Score", "Cost a trial", "Latency", "Flaky"]} />
    </>
  );
  return (
    <Section title="Targets" aside={<span className="muted">Ranked by score. = marks a tie within noise.</span>}>
      <div className="targets">
        <Table head={head}>
          {ranked.map(({ name, pass_rate, score, cost_usd, latency_ms, flaky }) => (
            <tr key={name}>
              <td className="muted">{rankOf(name, order)}</td>
              <th scope="row" className="fill" title={name}>
                {name}
              </th>
              <td>
                <Interval figure={pass_rate} />
              </td>
              <NumberCells
                values={[
                  shown(score, decimal),
                  shown(cost_usd?.value, dollars),
                  shown(latency_ms?.value, duration),
                  grouped(flaky),
                ]}
              />
            </tr>
          ))}
        </Table>
        <CostPlot targets={ranked} />
      </div>
    </Section>
  );
}

function rankOf(name: string, order: Ranking["targets"]): string {
  const rank = order.find(({ target }) => target === name)?.rank;
  return shown(rank, (own) => `${own}${order.filter((other) => other.rank === own).length > 1 ? "=" : ""}`);
}

function tilesOf(target: TargetFigures): Tile[] {
  const { score, pass_k, flaky } = target;
  const [rate, ...others] = MEASURES.map(({ key, title, format }): Tile => {
    const figure = target[key];
    return {
      title,
      value: shown(figure?.value, format),
      note: figure ? `95% interval ${range(figure, format)}` : "not known",
    };
  });
  const repeated = pass_k &&
    pass_k.k > 1 && [
      {
        title: `Passes ${pass_k.k} of ${pass_k.k}`,
        value: percent(pass_k.pass_hat_k),
        note: `at least once: ${percent(pass_k.pass_at_k)}`,
      },
      { title: "Flaky scenarios", value: grouped(flaky), note: "both passed and failed" },
    ];
  return [
    rate ?? [],
    { title: "Mean score", value: shown(score, decimal), note: "from 0 to 1" },
    repeated || [],
    others,
  ].flat();
}
