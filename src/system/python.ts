import { basename } from "node:path";
import { z } from "zod";
import { localFile } from "../core/files.ts";
import { packageFile } from "./package.ts";
import type { Place } from "./process.ts";
import { Worker, WorkerPool } from "./worker.ts";

export interface PythonFunction {
  readonly file: string;
  readonly name: string;
}

/** `agent.py:function`, with the file named relative to the suite file. */
export const pythonFunction: z.ZodType<PythonFunction, string> = z
  .string()
  .regex(/^.+\.py:[\w.]+$/, "name a file and a function in it, as in agent.py:reply")
  .transform((written, context) => {
    const colon = written.lastIndexOf(":");
    const file = localFile.safeParse(written.slice(0, colon));
    for (const { message } of file.error?.issues ?? []) context.addIssue({ code: "custom", message });
    return { file: file.data ?? "", name: written.slice(colon + 1) };
  });

/** An interpreter on the PATH or at a path, or a launcher such as `[uv, run, python]`. */
export const interpreter: z.ZodType<string[], string | string[]> = z
  .union([z.string(), z.array(z.string()).min(1)])
  .transform((written, context) => {
    const [program = "", ...args] = [written].flat();
    if (!program.includes("/")) return [program, ...args];
    const file = localFile.safeParse(program);
    for (const { message } of file.error?.issues ?? []) context.addIssue({ code: "custom", message });
    return [file.data ?? "", ...args];
  });

export interface PythonProgram {
  readonly python: PythonFunction;
  readonly interpreter?: readonly string[];
}

/** Starts the shim on a function, and waits until the function's file has been imported. */
export async function startPython(program: PythonProgram, place: Place, signal: AbortSignal): Promise<Worker> {
  const { file, name } = program.python;
  const command = [...(program.interpreter ?? ["python3"]), packageFile("shims", "fairtrial_shim.py"), file, name];
  const worker = await Worker.start(`${basename(file)}:${name}`, command, place);
  try {
    await worker.expect(signal);
    return worker;
  } catch (error) {
    await worker.end();
    throw error;
  }
}

/** A Python function as one of ours. Its processes are kept between calls, and end when we do. */
export function pythonCaller(
  program: PythonProgram,
  place: Place,
): (args: Readonly<Record<string, unknown>>, signal: AbortSignal) => Promise<unknown> {
  const pool = new WorkerPool();
  return async (args, signal) => {
    const worker = pool.take() ?? (await startPython(program, place, signal));
    try {
      worker.send(args);
      for (;;) {
        const line = await worker.expect(signal);
        if (line.type === "return") return line.value;
      }
    } finally {
      pool.give(worker);
    }
  };
}
