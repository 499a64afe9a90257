import assert from "node:assert/strict";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { standInJudge } from "../test/support/aacr.ts";
import { startMockModel } from "../test/support/mock-model.ts";
import { CLI, folderWith, measure, node, type Row } from "./support/harness.ts";

const JUDGE_MS = 50;

export default async function* (): AsyncGenerator<Row> {
  if (!process.env.FAIRTRIAL_CORPUS) {
    console.error("review: skipped, since FAIRTRIAL_CORPUS does not name the folder that holds AACR-Bench.");
    return;
  }
  const corpus = resolve(process.env.FAIRTRIAL_CORPUS, "aacr");
  const verdictOn = standInJudge(corpus);
  const judge = await startMockModel(({ prompt }) => sleep(JUDGE_MS, verdictOn(prompt)));
  const files = ["--dataset", join(corpus, "positive_samples.json"), "--findings", join(corpus, "findings.json")];
  const suite = { "fairtrial.yaml": `judge: { model: openai/stand-in, base_url: "${judge.url}" }` };
  let folder = "";

  async function score(mostCalls: number): ReturnType<typeof node> {
    const before = judge.requests.length;
    const exit = await node([CLI, "review", "score", ...files, "--concurrency", "32", "--json"], folder);
    const { semantic_matches, line_matches } = JSON.parse(exit.stdout).review;
    assert.deepEqual([exit.code, semantic_matches, line_matches], [0, 517, 714]);
    assert.ok(judge.requests.length - before <= mostCalls);
    return exit;
  }

  try {
    const timing = await measure(3, () => {
      folder = folderWith(suite);
      return score(1035);
    });
    yield {
      workload: "review score, 196 PRs, a 50 ms mock judge",
      timing,
      goal: { text: "4 s", met: timing.seconds < 4 },
    };
    yield { workload: "review score again, from cached verdicts", timing: await measure(3, () => score(0)) };
  } finally {
    await judge.close();
  }
}
