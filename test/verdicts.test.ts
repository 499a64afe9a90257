import { describe, expect, test } from "vitest";
import { project } from "./support/cli.ts";

/** Replies with the word of the prompt that matches its trial: "ok bad ok" is bad the second time. */
const SCRIPTED = `export default ({ message, trial }) => {
  const word = message.split(" ")[trial - 1];
  if (word === "crash") throw new Error("the agent fell over");
  return word;
};`;

const scripted = (scenarios, more = "") =>
  project({
    "agent.mjs": SCRIPTED,
    "fairtrial.yaml": `targets: { bot: { module: ./agent.mjs } }
defaults: { gates: [{ equals: ok }] }
${more}
scenarios: ${JSON.stringify(scenarios)}`,
  });

const statuses = (json) => Object.fromEntries(json.results.map((result) => [result.scenario, result.status]));

describe("repeats", () => {
  test("two of three pass, and every repeat is a fresh call", async () => {
    const { code, json } = await scripted([{ id: "a", prompt: "ok bad ok", repeat: 3 }]).json(["run"]);
    expect(code).toBe(0);
    expect(json).toMatchObject({ format: 1, status: "passed", totals: { trials: 3, passed: 2, failed: 1, errors: 0 } });
    expect(json.results[0].median).toBe(1);
    expect(json.results[0].trials.map((trial) => trial.score)).toEqual([1, 0, 1]);
  });

  test("`require` overrides the rule", async () => {
    const { code, json } = await scripted([
      { id: "all", prompt: "ok bad ok", repeat: 3, require: "all" },
      { id: "once", prompt: "bad bad ok", repeat: 3, require: 1 },
      { id: "half", prompt: "ok bad", repeat: 2 },
    ]).json(["run"]);
    expect(code).toBe(1);
    expect(statuses(json)).toEqual({ all: "failed", once: "passed", half: "failed" });
  });

  test("a good average does not hide a dead scenario", async () => {
    const healthy = Array.from({ length: 9 }, (_, n) => ({ id: `fine-${n}`, prompt: "ok ok ok ok ok" }));
    const app = scripted([...healthy, { id: "dead", prompt: "no no no no no" }]);
    const { code, stdout } = await app.run(["run", "--repeat", "5"]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/^✗ dead {2}0 of 5 passed, 4 needed\n {2}equals: .*"ok".*"no"/);
    expect(stdout).toMatch(/FAILED {2}9 of 10 scenarios passed, 1 failed/);
    expect((await app.run(["run", "--repeat", "5", "--min-pass-rate", "0.9"])).code).toBe(0);
    expect((await app.run(["run", "--repeat", "5", "--min-pass-rate", "91%"])).code).toBe(1);
  });
});

describe("errors", () => {
  test("an error has no score, ends the repeats, and outranks a failure and a pass rate", async () => {
    const app = scripted([
      { id: "breaks", prompt: "ok crash ok", repeat: 3 },
      { id: "fails", prompt: "bad" },
    ]);
    const { code, json } = await app.json(["run", "--concurrency", "1", "--min-pass-rate", "0"]);
    expect(code).toBe(3);
    expect(statuses(json)).toEqual({ breaks: "error", fails: "failed" });
    expect(json.results[0].trials).toMatchObject([
      { status: "passed" },
      { status: "error", score: null, error: { kind: "target", message: expect.stringContaining("fell over") } },
    ]);
    expect((await app.run(["report"])).stdout).toContain("2 of 3 trials scored");
  });

  test("a transient fault restarts the trial in a fresh session, and its cost is kept", async () => {
    const app = project({
      "agent.mjs": `const sessions = new Set();
export default ({ message, session_id }) => {
  sessions.add(session_id);
  if (message === "two" && sessions.size === 1) throw Object.assign(new Error("busy"), { status: 503 });
  return { text: "session " + sessions.size, usage: { input_tokens: 1, output_tokens: 1, cost_usd: 1 } };
};`,
      "fairtrial.yaml": `targets: { bot: { module: ./agent.mjs } }
scenarios: [{ id: a, turns: [{ role: user, content: one }, { role: user, content: two }], gates: [{ not_contains: session 1 }] }]`,
    });
    const { json } = await app.json(["run"]);
    expect(json.totals).toMatchObject({ trials: 1, passed: 1, cost_usd: 3 });
    expect((await app.json(["report", "--scenario", "a"])).json[0].discarded).toHaveLength(1);
  });

  test.each([
    ["exits the process", "export default () => process.exit(0);"],
    [
      "throws outside any call",
      "export default () => new Promise(() => setTimeout(() => { throw new Error('stray'); }));",
    ],
  ])("a module that %s does not turn the run green", async (_, agent) => {
    const app = scripted([{ id: "a", prompt: "ok" }]);
    app.write({ "agent.mjs": agent });
    expect((await app.run(["run"])).code).toBe(3);
  });

  test("a module that blocks the thread past its timeout is a resource error", async () => {
    const app = scripted([{ id: "a", prompt: "ok", timeout_seconds: 0.05 }]);
    app.write({
      "agent.mjs": `export default () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 150); return "ok"; };`,
    });
    expect((await app.json(["run"])).json.results[0].trials[0].error.kind).toBe("resource");
  });
});

test("a negative scenario passes only by failing in the named way", async () => {
  const { json } = await scripted([
    { id: "fails", prompt: "bad", expect: "fail" },
    { id: "passes", prompt: "ok", expect: "fail" },
    { id: "named", prompt: "bad", expect: { fail: "equals" } },
    { id: "other-way", prompt: "bad", gates: [{ contains: "b" }], expect: { fail: "contains" } },
    { id: "errs", prompt: "crash", expect: "fail" },
  ]).json(["run"]);
  expect(statuses(json)).toEqual({
    fails: "passed",
    passes: "failed",
    named: "passed",
    "other-way": "failed",
    errs: "error",
  });
});

describe("output", () => {
  test("the exit code is the same in every format, now and later", async () => {
    const app = scripted([{ id: "a", prompt: "bad" }]);
    for (const args of [["run"], ["run", "--json"], ["report"], ["report", "--json"], ["report", "--scenario", "a"]]) {
      const { code, stdout } = await app.run(args);
      expect({ args, code }).toEqual({ args, code: 1 });
      expect(stdout).toContain("bad");
    }
  });

  test("what an agent logs stays out of JSON, and its escape codes out of the terminal", async () => {
    const app = scripted([{ id: "a", prompt: "ok" }]);
    app.write({
      "agent.mjs": String.raw`export default () => { console.log("thinking"); return "\x1b[2J\x00\x9b\u202e"; };`,
    });
    expect((await app.json(["run"])).stderr).toContain("thinking");
    for (const args of [["report"], ["report", "--scenario", "a"]]) {
      expect((await app.run(args)).stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    }
    const [{ transcript }] = (await app.json(["report", "--scenario", "a"])).json;
    expect(transcript.events.at(-1).text).toBe("\x1b[2J\x00\x9b\u202e");
  });

  test("a big run's summary stays short", async () => {
    const app = scripted(Array.from({ length: 500 }, (_, n) => ({ id: `s${n}`, prompt: n % 2 ? "ok" : "bad" })));
    const { stdout } = await app.run(["run"]);
    expect(stdout.split("\n").length).toBeLessThan(100);
    expect(stdout).toContain("250 of 500 scenarios passed");
  });

  test("a run is found by its id, the start of it, its label or `latest`", async () => {
    const app = scripted([{ id: "a", prompt: "ok" }]);
    const first = (await app.json(["run", "--label", "before"])).json;
    const second = (await app.json(["run"])).json;
    for (const reference of [first.id, first.id.slice(0, 7), "before"]) {
      expect((await app.json(["report", reference])).json).toEqual(first);
    }
    expect((await app.json(["report"])).json.id).toBe(second.id);
    expect((await app.json(["runs"])).json.map((run) => run.id)).toEqual([second.id, first.id]);
    expect(await app.run(["report", "%"])).toMatchObject({ code: 2, stderr: expect.stringContaining("No run has") });
  });

  test.each([
    ["--repeat", "0"],
    ["--limit", "x"],
    ["--tag", ""],
    ["--min-pass-rate", "70"],
    ["--max-cost-usd", ""],
    ["--nope"],
  ])("%s %s is bad usage", async (...flags) => {
    const { code, stderr } = await scripted([{ id: "a", prompt: "ok" }]).run(["run", ...flags]);
    expect(code).toBe(2);
    expect(stderr).toContain(flags[0]);
  });
});
