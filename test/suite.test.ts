import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "./support/cli.ts";

const AGENT = `import { appendFileSync } from "node:fs";
export default async ({ message, model }) => {
  appendFileSync("calls.jsonl", JSON.stringify({ message, model }) + "\\n");
  return message;
};`;

const calls = (app) => app.read("calls.jsonl").trim().split("\n").map(JSON.parse);

test("a dataset's cells reach each model's agent byte for byte", async () => {
  const cell = "{{7*7}} {# x ${NAME} $& {% if a<b";
  const app = project({
    "agent.mjs": AGENT,
    "rows.csv": `\uFEFFID;Message\r\nodd;${cell}\r\n`,
    "fairtrial.yaml": `targets: { bot: { module: agent.mjs } }
scenarios: [{ id: echo, dataset: rows.csv, prompt: "{{ message }}", gates: [{ equals: "{{ message }}" }] }]`,
  });
  const { json } = await app.json(["run", "--model", "a,b", "--concurrency", "1"]);
  expect(json.results).toMatchObject([
    { scenario: "echo/odd", target: "bot@a", status: "passed" },
    { scenario: "echo/odd", target: "bot@b", status: "passed" },
  ]);
  expect(calls(app)).toEqual(["a", "b"].map((model) => ({ message: cell, model })));
});

test("a broken file stops the run before any call, whatever the pass rate", async () => {
  const app = project({
    "agent.mjs": AGENT,
    "evals/good.yaml": `targets: { bot: { module: ../agent.mjs } }
scenarios: [{ id: a, prompt: hi, gates: [{ contains: hi }] }]`,
    "evals/slip.yaml": "scenarios:\n  - id: b\n    prompt: {{ question }}\n",
    "evals/typo.yaml":
      'scenarios:\n  - { id: c, prompt: "{{ qeustion }}", vars: { question: why }, gates: [{ json: true }] }',
  });
  const { code, stderr } = await app.run(["run", "evals", "--min-pass-rate", "0.3"]);
  expect(code).toBe(2);
  expect(stderr).toMatch(/evals\/slip.yaml:3: .*in quotes/);
  expect(stderr).toContain('evals/typo.yaml:2: there is no variable "qeustion". Did you mean "question"?');
  expect(existsSync(app.path("calls.jsonl"))).toBe(false);
});

test("a pack is found from any folder, and needs no target to be checked", async () => {
  const { code, stdout } = await project({}).run(["list", "pack:memory-retrieval"]);
  expect(code).toBe(0);
  expect(stdout).toContain("retrieval-forget-on-request");
});
