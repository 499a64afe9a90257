import assert from "node:assert/strict";
import { closeSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { CLI, folderWith, measure, node, type Row, type Timing } from "./support/harness.ts";

const READ_AND_PARSE = `
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: createReadStream("log.jsonl") })) JSON.parse(line);
`;

/** One call and its result, as Claude Code writes them. Every tenth repeats the one before. */
function exchange(n: number, outputBytes: number): string {
  const file = n % 10 === 9 ? n - 1 : n;
  const output = `${file}\texport const answer = "forty-two";\n`.repeat(outputBytes / 40);
  const common = { sessionId: "7f2abd2d", cwd: "/app", version: "2.1.0", timestamp: "2026-01-01T00:00:00.000Z" };
  const call = { type: "tool_use", id: `toolu_${n}`, name: "Read", input: { file_path: `/app/src/${file}.ts` } };
  const usage = { input_tokens: 10, cache_read_input_tokens: 990, output_tokens: 50 };
  const result = { type: "tool_result", tool_use_id: call.id, content: output };
  const lines = [
    { type: "assistant", uuid: `a${n}`, message: { id: `msg_${n}`, role: "assistant", content: [call], usage } },
    { type: "user", uuid: `u${n}`, message: { role: "user", content: [result] } },
  ];
  return lines.map((line) => `${JSON.stringify({ ...common, ...line })}\n`).join("");
}

function writeLog(bytes: number, outputBytes: number): { folder: string; calls: number } {
  const folder = folderWith({ "floor.mjs": READ_AND_PARSE, "empty.mjs": "" });
  const file = openSync(join(folder, "log.jsonl"), "w");
  let calls = 0;
  for (let written = 0; written < bytes; calls++) written += writeSync(file, exchange(calls, outputBytes));
  closeSync(file);
  return { folder, calls };
}

function timeTrace(runs: number, { folder, calls }: ReturnType<typeof writeLog>): Promise<Timing> {
  return measure(runs, async () => {
    const exit = await node([CLI, "trace", "log.jsonl", "--json"], folder);
    const [{ tool_calls, wasted_calls, input_tokens }] = JSON.parse(exit.stdout);
    assert.deepEqual([tool_calls, wasted_calls, input_tokens], [calls, Math.floor(calls / 10), calls * 1000]);
    return exit;
  });
}

export default async function* (): AsyncGenerator<Row> {
  const small = writeLog(60e3, 2000);
  const bare = await measure(9, () => node(["empty.mjs"], small.folder));
  const quick = await timeTrace(9, small);
  const goal = { text: "floor + 0.15 s", met: quick.seconds <= bare.seconds + 0.15 };
  yield { workload: "trace, a 60 kB log", timing: quick, floor: bare, goal };

  const large = writeLog(500e6, 2000);
  const floor = await measure(3, () => node(["floor.mjs"], large.folder));
  const timing = await timeTrace(3, large);
  const met = timing.seconds <= 2 * floor.seconds && timing.peakMb < 300;
  yield { workload: "trace, a 500 MB log", timing, floor, goal: { text: "2 × floor, 300 MB", met } };
}
