import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, onTestFinished, test } from "vitest";
import { EMPTY_BILL } from "../core/spend.ts";
import { openStore, withStore } from "./store.ts";

function scratchFile() {
  const folder = mkdtempSync(join(tmpdir(), "fairtrial-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "history.db");
}

const PLAN = { scenarios: [], targets: [], notes: [] };
const AWKWARD = "nul \0 half \ud800 quote '; drop table runs; -- 世界";

const trial = (scenario, more = {}) => ({
  scenario,
  target: "t",
  trial: 1,
  status: "failed",
  success: false,
  score: 0.1 + 0.2,
  partial: false,
  cause: "contains",
  reason: AWKWARD,
  error: null,
  latency_ms: 1.5,
  spend: { ...EMPTY_BILL, judge: { calls: 1, input_tokens: 2, output_tokens: 3, cost_usd: null, latency_ms: 4 } },
  transcript: { events: [{ type: "message", role: "assistant", text: AWKWARD }] },
  complete: true,
  scores: [{ scorer: "contains", score: 0, passed: false, reason: AWKWARD }],
  discarded: [],
  ...more,
});

test("a trial comes back exactly, and a slot holds only its latest", () =>
  withStore({ db: scratchFile() }, async ({ runs, trials }) => {
    const { id } = await runs.create("/", {}, PLAN);
    await trials.save(id, trial("a", { status: "pending", score: null, scores: [] }));
    await trials.save(id, trial("a"));
    expect(await trials.get(id, trial("a"))).toEqual(trial("a"));
    expect(await trials.outcomes(id)).toHaveLength(1);
    expect(await trials.outcomes("other")).toEqual([]);
  }));

test("more trials than fit one statement or one page are all kept", () =>
  withStore({ db: scratchFile() }, async ({ runs, trials }) => {
    const { id } = await runs.create("/", {}, PLAN);
    const names = Array.from({ length: 5001 }, (_, n) => `s${n}`);
    await Promise.all(names.map((name) => trials.save(id, trial(name))));
    expect((await trials.outcomes(id)).map(({ scenario }) => scenario).sort()).toEqual(names.sort());
    expect((await trials.scores(id)).size).toBe(5001);
  }));

test("a history from a newer release, or a file that is none, is refused untouched", async () => {
  const [newer, other] = [scratchFile(), scratchFile()];
  const database = new Sqlite(newer);
  database.exec("create table format (version integer); insert into format values (999)");
  database.close();
  writeFileSync(other, "These are my notes, and not a database at all.");
  for (const [db, why] of [
    [newer, /newer Fairtrial/],
    [other, /not a database/],
  ]) {
    const before = readFileSync(db);
    await expect(openStore({ db })).rejects.toThrow(why);
    expect(readFileSync(db).equals(before)).toBe(true);
  }
});
