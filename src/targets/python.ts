import { z } from "zod";
import { messageOf, UsageError } from "../core/errors.ts";
import type { SessionContext, Transport } from "../core/target.ts";
import { interpreter, pythonFunction, startPython } from "../system/python.ts";
import { type Worker, WorkerPool } from "../system/worker.ts";
import { renderEnv, scalar } from "./command-line.ts";
import { keepAliveSchema, protocolTarget } from "./protocol.ts";
import { ALL_EVIDENCE } from "./reply.ts";

const IMPORT_TIMEOUT_MS = 300_000;

const schema = z.strictObject({
  python: pythonFunction.describe("A file and a function in it, as in agent.py:reply."),
  interpreter: interpreter.optional().describe("python3 unless set."),
  env: z.record(z.string(), scalar).optional(),
  keep_alive: keepAliveSchema.optional(),
});

export const pythonTransport: Transport<z.output<typeof schema>> = {
  schema,
  reports: () => ALL_EVIDENCE,
  templates: ({ env }) => env,
  async start(config, setting) {
    const { keep_alive: keepAlive = true } = config;
    // A process outlives a scenario, so its environment may name only the model and the matrix.
    const env = { ...setting.env, ...renderEnv(config.env, { ...setting.vars, model: setting.model }) };
    const launch = ({ workspace, signal }: Pick<SessionContext, "workspace" | "signal">): Promise<Worker> =>
      startPython(config, { cwd: workspace ?? setting.folder, env }, signal);

    // Importing the file now finds a missing package or function before the first paid call.
    const first = await launch({ workspace: undefined, signal: AbortSignal.timeout(IMPORT_TIMEOUT_MS) }).catch(
      (error: unknown) => {
        throw new UsageError(messageOf(error), { cause: error });
      },
    );
    const pool = new WorkerPool();
    if (keepAlive === true) pool.give(first);
    else await first.end();
    return protocolTarget({ launch, keepAlive }, setting, pool);
  },
};
