// Times `fairtrial run` and the floor on the same cases, against a mock model in its own process.
import { deepEqual, equal } from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { packageFile } from "../../src/system/package.ts";
import { CLI, folderWith, measure, node, type Timing } from "./harness.ts";

const CONCURRENCY = "64";

interface Workload {
  readonly cases: number;
  readonly runs: number;
  /** Adds a rubric, makes each call take 50 ms, and makes three cases in ten fail a gate. */
  readonly judged?: boolean;
}

function suite(baseUrl: string, judged: boolean): string {
  const model = (name: string): string =>
    `{ model: openai/${name}, base_url: "${baseUrl}", api_key: mock-key, price: { input: 1, output: 2 } }`;
  const rubric = `    rubric:
      criteria: [{ id: helpful, description: Gives the status of the order. }]
judge: ${model("judge")}
`;
  return `targets:
  agent: ${model("agent")}
scenarios:
  - id: order
    dataset: cases.csv
    repeat: 1
    prompt: "{{ question }}"
    gates:
      - contains: "{{ expected }}"
      - not_contains: sorry
      - matches: 'order \\d+'
${judged ? rubric : ""}`;
}

function dataset(cases: number, judged: boolean): string {
  const rows = Array.from({ length: cases }, (_, n) => {
    const status = judged && n % 10 < 3 ? "was lost" : "has shipped";
    return `${n},Where is my order ${n}?,order ${n} ${status}`;
  });
  return ["id,question,expected", ...rows].join("\n");
}

/** Every run is checked: its exit code, the calls that the model saw, and the trials that were stored. */
export async function race({ cases, runs, judged = false }: Workload): Promise<{ timing: Timing; floor: Timing }> {
  const model = fork(packageFile("bench", "support", "mock-model.mjs"), [judged ? "50" : "0"], { execArgv: [] });
  const [port] = await once(model, "message");
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  const folder = folderWith({ "fairtrial.yaml": suite(baseUrl, judged), "cases.csv": dataset(cases, judged) });
  const passing = judged ? (cases * 7) / 10 : cases;

  async function checkCalls(): Promise<void> {
    model.send("calls");
    deepEqual((await once(model, "message"))[0], { agent: cases, judge: judged ? passing : 0 });
  }

  async function runFloor(): Promise<Timing> {
    const script = packageFile("bench", "support", "floor.mjs");
    const exit = await node([script, baseUrl, CONCURRENCY, judged ? "judge" : ""], folder);
    equal(exit.stdout, `${passing}\n`, exit.stderr);
    await checkCalls();
    return exit;
  }

  async function runFairtrial(): Promise<Timing> {
    // An earlier run's database would answer for the judge from its cache.
    rmSync(join(folder, ".fairtrial"), { recursive: true, force: true });
    const exit = await node([CLI, "run", "--concurrency", CONCURRENCY], folder);
    equal(exit.code, passing === cases ? 0 : 1, exit.stdout + exit.stderr);
    await checkCalls();
    const { trials, passed, errors } = JSON.parse((await node([CLI, "report", "--json"], folder)).stdout).totals;
    deepEqual({ trials, passed, errors }, { trials: cases, passed: passing, errors: 0 });
    return exit;
  }

  try {
    await runFloor(); // Warms the mock model, so that neither side pays for that.
    return { floor: await measure(runs, runFloor), timing: await measure(runs, runFairtrial) };
  } finally {
    model.disconnect();
  }
}
