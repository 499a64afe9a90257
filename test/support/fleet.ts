import { existsSync } from "node:fs";
import { vi } from "vitest";
import { project } from "./cli.ts";

export const until = (holds) => vi.waitUntil(holds, { timeout: 100_000, interval: 20 });

// Each call costs $1/1024, which sums exactly, and every seventh case fails. Calls are logged as they start and end.
// While the file `hold` exists in its folder, the agent does not answer. `hold-late` holds only the cases after 100.
const AGENT = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export default async ({ message, trial, signal }) => {
  appendFileSync("started.log", message + "#" + trial + "\\n");
  await sleep(Number(process.env.DELAY ?? 0));
  while (existsSync("hold") || (message > 100 && existsSync("hold-late"))) await sleep(20, undefined, { signal });
  appendFileSync("ended.log", message + "#" + trial + "\\n");
  const usage = { input_tokens: 10, output_tokens: 2, cost_usd: 1 / 1024 };
  return { text: message % 7 === 0 ? "no" : "yes", usage };
};`;

export function suiteFiles(cases: number) {
  return {
    "agent.mjs": AGENT,
    "cases.csv": ["id,n", ...Array.from({ length: cases }, (_, n) => `c${n + 1},${n + 1}`)].join("\n"),
    "fairtrial.yaml": `
targets: { bot: { module: ./agent.mjs } }
scenarios: [{ id: case, dataset: cases.csv, repeat: 1, prompt: "{{ n }}", gates: [{ equals: "yes" }] }]`,
  };
}

/** A folder of its own with a copy of the files, as another machine would have, on the shared history. */
export function machine(db: string, files, env = {}) {
  const app = project(files);
  const options = { env: { FAIRTRIAL_DB: db, ...env } };
  const log = (name) => (existsSync(app.path(name)) ? app.read(name).split("\n").slice(0, -1) : []);
  return {
    ...app,
    start: (args) => app.start(args, options),
    run: (args) => app.run(args, options),
    json: (args) => app.json(args, options),
    started: () => log("started.log"),
    ended: () => log("ended.log"),
  };
}

export async function worker(db: string, files, args: string[] = [], env = {}) {
  const host = machine(db, files, env);
  const running = host.start(["worker", ...args]);
  await until(() => running.output.stderr.includes("is ready") || running.child.exitCode !== null);
  if (running.child.exitCode !== null) throw new Error(running.output.stderr);
  return { ...host, ...running };
}
