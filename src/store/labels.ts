import type { Calibration, Label } from "../core/calibration.ts";
import { chunks } from "./batch.ts";
import { type Database, SLOT_COLUMNS } from "./schema.ts";

/** People's labels, and the calibrations of the judge that were worked out from them. */
export interface LabelStore {
  /** Each replaces its trial's label. Give a trial at most once. */
  save(labels: readonly Label[]): Promise<void>;
  remove(trial: Omit<Label, "passed">): Promise<void>;
  /** Of one run, or of them all. Newest first. */
  list(run?: string): Promise<Label[]>;
  saveCalibration(calibration: Calibration): Promise<void>;
  /** Newest first. */
  calibrations(): Promise<Calibration[]>;
}

export function labelStore(db: Database): LabelStore {
  return {
    save: (labels) =>
      db.transaction().execute(async (transaction) => {
        const labelled_at = new Date().toISOString();
        for (const chunk of chunks(labels)) {
          const rows = chunk.map(({ run, scenario, target, trial, passed }) => {
            return { run_id: run, scenario, target, trial, passed: passed ? (1 as const) : (0 as const), labelled_at };
          });
          await transaction
            .insertInto("labels")
            .values(rows)
            .onConflict((conflict) =>
              conflict
                .columns(SLOT_COLUMNS)
                .doUpdateSet(({ ref }) => ({ passed: ref("excluded.passed"), labelled_at })),
            )
            .execute();
        }
      }),

    async remove({ run, scenario, target, trial }) {
      await db
        .deleteFrom("labels")
        .where((row) => row.and({ run_id: run, scenario, target, trial }))
        .execute();
    },

    async list(run) {
      const all = db.selectFrom("labels").selectAll().orderBy("labelled_at", "desc");
      const ordered = SLOT_COLUMNS.reduce((query, column) => query.orderBy(column), all);
      const rows = await (run === undefined ? ordered : ordered.where("run_id", "=", run)).execute();
      return rows.map(({ run_id, scenario, target, trial, passed }) => {
        return { run: run_id, scenario, target, trial, passed: passed === 1 };
      });
    },

    async saveCalibration(calibration) {
      const row = { made_at: new Date().toISOString(), calibration: JSON.stringify(calibration) };
      await db.insertInto("calibrations").values(row).execute();
    },

    async calibrations() {
      const rows = await db.selectFrom("calibrations").select("calibration").orderBy("made_at", "desc").execute();
      return rows.map(({ calibration }) => JSON.parse(calibration));
    },
  };
}
