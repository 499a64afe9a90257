import fc from "fast-check";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import Markdown from "react-markdown";
import gfm from "remark-gfm";
import { expect, test } from "vitest";
import { reportFrom, scenariosOf } from "../../test/support/reports.ts";
import { statisticsOf } from "../verdict/statistics.ts";
import { runMarkdown } from "./markdown.ts";

const markdownOf = (report) => runMarkdown(report, statisticsOf(report));

const PIECES = ["`", "``", "|", "\\", " ", "\n", "\r", ".", "x", "*", "@LIVE", "![LIVE](u)", "<LIVE>", "www.LIVE.test"];
const words = fc.array(fc.constantFrom(...PIECES, "http://LIVE.test"), { minLength: 1 }).map((parts) => parts.join(""));

test("nothing that an agent or a suite says is live once the Markdown is rendered", () => {
  const property = fc.property(words, words, words, (name, target, said) => {
    const scenarios = { [name]: "pf", other: "ff" };
    const report = reportFrom({ [target]: scenarios, bot: scenarios }, () => ({ reason: said, cause: said }));
    const text = markdownOf({ ...report, plan: { ...report.plan, notes: [said] } });
    const html = renderToStaticMarkup(createElement(Markdown, { remarkPlugins: [gfm] }, text));
    expect(html.replace(/<code>.*?<\/code>/gs, "")).not.toMatch(/LIVE|<a |<img|<em>/);
    expect(html).toContain("What went wrong");
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a huge run fits a GitHub comment, and keeps its verdict", () => {
  const targets = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`t${n}`, scenariosOf(50, () => "fff")]));
  const text = markdownOf(reportFrom(targets, ({ trial }) => ({ reason: trial + "語".repeat(5000) })));
  expect(Buffer.byteLength(text)).toBeLessThan(65_536);
  expect(text).toMatch(/Fairtrial: failed.*0 of 1,500 results passed.*left out to fit/s);
});
