import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { CommanderError } from "commander";
import { messageOf, UsageError } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import { asLog } from "../system/logs.ts";
import { loadDotEnv } from "./dot-env.ts";
import { program } from "./program.ts";

const NOT_MEASURED = 3;

function fail(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  process.stderr.write(`${printable(messageOf(error))}\n`);
  return error instanceof UsageError ? 2 : NOT_MEASURED;
}

// A module target shares this process. Neither its `process.exit(0)` nor its stray exception may pass for a verdict.
function onEarlyExit(code: number): void {
  if (code === 130) return;
  writeSync(2, "The process ended before Fairtrial had finished. `fairtrial resume` carries on with a run.\n");
  process.exitCode = NOT_MEASURED;
}

process.on("exit", onEarlyExit);
// Node would print it with its control codes, and it may quote a model or a key.
process.on("uncaughtException", (error) => {
  writeSync(2, `${asLog(inspect(error))}\n`);
  process.exit(NOT_MEASURED);
});
process.stdout.on("error", () => {});
try {
  loadDotEnv();
  await program().parseAsync();
} catch (error) {
  process.exitCode = fail(error);
}
process.off("exit", onEarlyExit);
// An agent may have left timers or sockets open.
process.stderr.write("", () => process.exit());
