import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { packageFile } from "../src/system/package.ts";
import { CLI, folderWith, measure, node, type Row, type Timing } from "./support/harness.ts";

const LIBRARY = JSON.stringify(pathToFileURL(packageFile("dist", "index.js")).href);

// Golden clusters of four, each predicted as two pairs: precision 1, recall 1/3.
const CLUSTERING = `
import { clusteringMetrics } from ${LIBRARY};
const clusters = (size) => Array.from({ length: 1e6 / size }, (_, c) => Array.from({ length: size }, (_, i) => "m" + (c * size + i)));
console.log(clusteringMetrics(clusters(2), clusters(4)).recall);
`;

// Every other id is golden, and half of the golden ids never come back.
const RANKING = `
import { rankingMetrics } from ${LIBRARY};
const ids = (step) => Array.from({ length: 1e5 }, (_, i) => "m" + i * step);
console.log(rankingMetrics(ids(1), ids(2)).recall_at_k);
`;

const SUITE = `
scenarios:
  - id: ranking
    dataset: golden.jsonl
    retrieval: { golden: "{{ golden }}", source: { fixture: retrieved.json } }
`;

function timeScript(script: string, answer: number): Promise<Timing> {
  const folder = folderWith({ "score.mjs": script });
  return measure(3, async () => {
    const exit = await node(["score.mjs"], folder);
    assert.equal(Number(exit.stdout), answer, exit.stderr);
    return exit;
  });
}

function timeRetrieval(): Promise<Timing> {
  const retrieved = Array.from({ length: 100_000 }, (_, i) => ({ id: i, text: `The user mentioned fact-${i} today.` }));
  const golden = Array.from({ length: 10_000 }, (_, i) => `fact-${i * 20}`);
  const folder = folderWith({
    "fairtrial.yaml": SUITE,
    "golden.jsonl": JSON.stringify({ id: "all", golden }),
    "retrieved.json": JSON.stringify(retrieved),
  });
  return measure(3, async () => {
    const exit = await node([CLI, "run", "--json"], folder);
    assert.equal(JSON.parse(exit.stdout).results[0].trials[0].scores[0].metrics.recall_at_k, 0.5);
    return exit;
  });
}

function row(workload: string, timing: Timing): Row {
  return { workload, timing, goal: { text: "2 s", met: timing.seconds < 2 } };
}

export default async function* (): AsyncGenerator<Row> {
  yield row("dedup metrics, 1,000,000 items", await timeScript(CLUSTERING, 1 / 3));
  yield row("ranking metrics, 100,000 items", await timeScript(RANKING, 0.5));
  yield row("retrieval run, 100,000 texts searched for 10,000 entries", await timeRetrieval());
}
