import { Hono } from "hono";
import { z } from "zod";
import type { Run } from "../core/run.ts";
import { type Slot, slotKey } from "../core/trial.ts";
import type { Labelling } from "../core/views.ts";
import { seededRandom, shuffled } from "../math/random.ts";
import type { Store } from "../store/store.ts";
import { memo } from "./memo.ts";
import { bodyOf, findRun, refuse, slotSchema } from "./request.ts";

export function labelRoutes(store: Store): Hono {
  const queues = memo<Slot[]>(4);

  /** In a fixed random order, so that the labels are a fair sample wherever one stops. */
  const queueOf = ({ id, finished_at }: Run): Promise<Slot[]> =>
    queues(id + (finished_at ?? Date.now()), async () => shuffled(await store.browse.judged(id), seededRandom(1)));

  async function labellingOf(run: Run): Promise<Labelling> {
    const done = new Set((await store.labels.list(run.id)).map(slotKey));
    const queue = await queueOf(run);
    const slot = queue.find((one) => !done.has(slotKey(one)));
    const trial = slot && (await store.trials.get(run.id, slot));
    const progress = { labelled: Math.min(done.size, queue.length), total: queue.length };
    if (!slot || !trial) return { ...progress, next: null };
    const criteria = trial.scores.flatMap(({ judge, metrics = {} }) => (judge ? Object.keys(metrics) : []));
    // Facts name the model, and a label should not lean on that either.
    const events = trial.transcript.events.filter(({ type }) => type !== "fact");
    return { ...progress, next: { ...slot, transcript: { events, diff: trial.transcript.diff }, criteria } };
  }

  return new Hono()
    .get("/runs/:run/labels", async (context) => {
      return context.json<unknown>(await labellingOf(await findRun(store, context.req.param("run"))));
    })
    .put("/runs/:run/labels", async (context) => {
      const { passed, ...slot } = await bodyOf(context, slotSchema.extend({ passed: z.boolean().nullable() }));
      const run = await findRun(store, context.req.param("run"));
      if (!(await store.trials.get(run.id, slot))) refuse(404, `Run ${run.id} has no such trial.`);
      const trial = { ...slot, run: run.id };
      await (passed === null ? store.labels.remove(trial) : store.labels.save([{ ...trial, passed }]));
      return context.json<unknown>(await labellingOf(run));
    });
}
