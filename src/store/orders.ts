import { randomUUID } from "node:crypto";
import type { Bill } from "../core/spend.ts";
import type { Slot, Trial } from "../core/trial.ts";
import { batched, chunks } from "./batch.ts";
import { upsertInto } from "./rows.ts";
import { type Database, SLOT_COLUMNS, type Tables } from "./schema.ts";
import { billText, slotColumns, type TrialRows, toRows, trialWriter } from "./trials.ts";

/** One worker's turn at an order. A later turn, by any worker, ends it. */
export interface Hold {
  readonly job: string;
  readonly holder: string;
}

/**
 * The trials that a distributed run has asked for. The queue may deliver a job twice, so it is the order that says
 * which worker may store the trial.
 */
export interface OrderStore {
  /** Gives the id of the job that must carry it. An open order on the same terms stands, and keeps its id. */
  place(runId: string, slot: Slot, terms: string): Promise<string>;
  /** How many times the order has now been taken. Nothing when it is done, recalled or gone. */
  take(hold: Hold): Promise<number | undefined>;
  /** Stores the trial, unless the hold has ended. Says whether it did. */
  save(runId: string, hold: Hold, trial: Trial): Promise<boolean>;
  /** Records what an ended hold spent and could not store. `blank` stands in when the slot is still empty. */
  forfeit(runId: string, hold: Hold, blank: Trial, spend: Bill): Promise<void>;
  finish(hold: Hold, fatal: string | undefined): Promise<void>;
  /** The holders, among these, that should carry on. */
  wanted(holds: readonly Hold[]): Promise<Set<string>>;
  /** Those of these jobs whose orders are done or gone, each with the fault that should end the run, if it met one. */
  ended(jobs: readonly string[]): Promise<Map<string, string | undefined>>;
  /** Ends the orders that nobody has taken. With `all`, it also asks workers to stop the others. */
  recall(runId: string, all: boolean): Promise<void>;
  /** Forgets these jobs' orders, or all of the run's. No worker can store those trials afterwards. */
  clear(runId: string, jobs?: readonly string[]): Promise<void>;
}

export function orderStore(db: Database): OrderStore {
  const orders = db.updateTable("orders");
  return {
    async place(runId, slot, terms) {
      const key = slotColumns(runId, slot);
      const fresh = { job: randomUUID(), terms, holder: null, takes: 0, recalled: 0, done: 0, fatal: null } as const;
      for (;;) {
        const placed = await db
          .insertInto("orders")
          .values({ ...key, ...fresh })
          .onConflict((conflict) =>
            conflict
              .columns(SLOT_COLUMNS)
              .doUpdateSet(fresh)
              .where((old) =>
                old.or([old("orders.done", "=", 1), old("orders.recalled", "=", 1), old("orders.terms", "!=", terms)]),
              ),
          )
          .returning("job")
          .executeTakeFirst();
        const standing = db
          .selectFrom("orders")
          .select("job")
          .where((row) => row.and(key));
        const order = placed ?? (await standing.executeTakeFirst());
        if (order) return order.job;
      }
    },

    async take({ job, holder }) {
      const taken = await orders
        .set((order) => ({ holder, takes: order("takes", "+", 1) }))
        .where((order) => order.and({ job, done: 0, recalled: 0 }))
        .returning("takes")
        .executeTakeFirst();
      return taken?.takes;
    },

    save: fencedSave(db),
    forfeit: forfeitIn(db),

    async finish({ job, holder }, fatal) {
      await orders
        .where((order) => order.and({ job, holder }))
        .set({ done: 1, fatal: fatal === undefined ? null : JSON.stringify(fatal) })
        .execute();
    },

    async wanted(holds) {
      const rows = await ordersOf(
        db,
        holds.map(({ job }) => job),
      );
      return new Set(rows.flatMap(({ holder, recalled }) => (holder === null || recalled ? [] : holder)));
    },

    async ended(jobs) {
      const ended = new Map<string, string | undefined>(jobs.map((job) => [job, undefined]));
      for (const { job, done, fatal } of await ordersOf(db, jobs)) {
        if (!done) ended.delete(job);
        else if (fatal !== null) ended.set(job, JSON.parse(fatal));
      }
      return ended;
    },

    async recall(runId, all) {
      const ofRun = orders.where("run_id", "=", runId);
      if (all) await ofRun.set({ recalled: 1 }).execute();
      await ofRun.set({ done: 1 }).where("holder", "is", null).execute();
    },

    async clear(runId, jobs) {
      const ofRun = db.deleteFrom("orders").where("run_id", "=", runId);
      if (!jobs) await ofRun.execute();
      for (const chunk of chunks(jobs ?? [])) await ofRun.where("job", "in", chunk).execute();
    },
  };
}

type OrderState = Pick<Tables["orders"], "job" | "holder" | "recalled" | "done" | "fatal">;

async function ordersOf(db: Database, jobs: readonly string[]): Promise<OrderState[]> {
  const states = db.selectFrom("orders").select(["job", "holder", "recalled", "done", "fatal"]);
  const found: OrderState[] = [];
  for (const chunk of chunks(jobs)) found.push(...(await states.where("job", "in", chunk).execute()));
  return found;
}

function fencedSave(db: Database): OrderStore["save"] {
  const writeTrials = trialWriter();
  const write = batched((saves: { hold: Hold; rows: TrialRows }[]) =>
    db.transaction().execute(async (transaction) => {
      const holders = new Set<string | null>();
      for (const chunk of chunks(saves)) {
        // An update that changes nothing locks the rows, so no takeover can slip between the check and the write.
        const held = await transaction
          .updateTable("orders")
          .set({ done: 0 })
          .where(
            "job",
            "in",
            chunk.map(({ hold }) => hold.job),
          )
          .where("done", "=", 0)
          .returning("holder")
          .execute();
        for (const { holder } of held) holders.add(holder);
      }
      await writeTrials(
        transaction,
        saves.flatMap(({ hold, rows }) => (holders.has(hold.holder) ? rows : [])),
      );
      return holders;
    }),
  );
  return async (runId, hold, trial) => (await write({ hold, rows: toRows(runId, trial) })).has(hold.holder);
}

function forfeitIn(db: Database): OrderStore["forfeit"] {
  const upsert = upsertInto("forfeits");
  return (runId, { holder }, blank, spend) =>
    db.transaction().execute(async (transaction) => {
      // A finished run's summary no longer adds up, so it is dropped and worked out again from the trials.
      const run = await transaction
        .updateTable("runs")
        .set({ summary: null })
        .where("id", "=", runId)
        .executeTakeFirst();
      if (run.numUpdatedRows === 0n) return;
      const { outcome, evidence } = toRows(runId, blank);
      for (const insert of [
        transaction.insertInto("trials").values(outcome),
        transaction.insertInto("evidence").values(evidence),
      ]) {
        await insert.onConflict((conflict) => conflict.doNothing()).execute();
      }
      await upsert(transaction, [{ ...slotColumns(runId, blank), holder, spend: billText(spend) }]);
    });
}
