import { expect, test } from "vitest";
import { project } from "./support/cli.ts";

const AGENT = `
import { appendFileSync } from "node:fs";
export default ({ message }) => {
  appendFileSync("calls.log", ".");
  return { text: message, tool_calls: [{ name: "lookup", args: { id: 17 }, result: "ok" }] };
};`;

function suite(scenario, files = {}) {
  const yaml = `targets:\n  echo: { module: ./agent.mjs }\nscenarios:\n  - id: case\n    repeat: 1\n${scenario}`;
  return project({ "fairtrial.yaml": yaml, "agent.mjs": AGENT, "calls.log": "", ...files });
}

async function firstTrial(app) {
  const { code, json } = await app.json(["run"]);
  return { code, ...json.results[0].trials[0] };
}

test("every gate runs, and each failure says what was expected and seen", async () => {
  const app = suite(`
    prompt: '{"order": 17, "box": 1, "code": "000"}'
    gates:
      - contains_all: ["1,000"]
      - json: { type: object, required: [order] }
      - json_path: { path: $.order, equals: 18 }
      - tool_called: { name: lookup, args: { id: 17 } }
      - max_tokens: 100
`);
  const { code, scores } = await firstTrial(app);
  expect([code, ...scores.map(({ passed }) => passed)]).toEqual([1, false, true, false, true, false]);
  expect(scores[2].reason).toBe("expected the reply to have 18 at $.order, saw 17");
});

test("mistaken gates are all reported, with their lines, before any call", async () => {
  const app = suite(`    prompt: hi
    gates:
      - contians: hi
      - matches: "("
      - contains: ""
`);
  const { code, stderr } = await app.run(["run"]);
  expect([code, app.read("calls.log")]).toEqual([2, ""]);
  expect(stderr).toMatch(/yaml:8\b.*Did you mean "contains".*yaml:9\b.*regular expression.*yaml:10\b.*empty/s);
});

test("a pattern that backtracks without end is an error, even negated", async () => {
  const app = suite(`    prompt: ${"a".repeat(60)}!\n    gates: [{ not_matches: "(a+)+$" }]`);
  expect(await firstTrial(app)).toMatchObject({ code: 3, status: "error", score: null });
});

test("a TypeScript module serves as a gate and as a scorer", async () => {
  const source = "export default (_: unknown, c: { reply: string; config: number }) => c.reply.length / c.config;";
  const scenario = `
    prompt: abc
    gates: [{ module: ./length.ts, name: long_enough, config: 3 }]
    scorers: [{ module: ./length.ts, config: 4, threshold: 0.7 }]`;
  expect(await firstTrial(suite(scenario, { "length.ts": source }))).toMatchObject({
    code: 0,
    score: 0.75,
    scores: [{ scorer: "long_enough" }, { scorer: "length" }],
  });
});

test("a broken module stops the run before any call, and one that returns nothing is an error", async () => {
  const app = suite("    prompt: hi\n    gates: [{ module: ./check.mjs }]", { "check.mjs": "export default (" });
  expect([(await app.run(["run"])).code, app.read("calls.log")]).toEqual([2, ""]);
  app.write({ "check.mjs": "export default () => {}" });
  expect(await firstTrial(app)).toMatchObject({ code: 3, status: "error", score: null });
});
