import { z } from "zod";
import { Fault, messageOf } from "../core/errors.ts";
import type { Reply, SessionContext } from "../core/target.ts";
import type { TranscriptEvent } from "../core/transcript.ts";
import { FORMAT_NAMES } from "../traces/formats/index.ts";
import { type Log, newTranscript, readLog } from "../traces/read.ts";

export const logFormatSchema = z
  .enum(FORMAT_NAMES)
  .describe("Read standard output as a log of the turn, with its tool calls and usage.");

/** Records the log that a command printed for one turn. What a failed run spent is recorded before it throws. */
export async function readLogReply(
  name: string,
  format: string,
  stdout: string,
  { record, workspace }: Pick<SessionContext, "record" | "workspace">,
): Promise<Reply> {
  const place = `the output of ${name}`;
  const log = await readLog(place, [stdout], newTranscript).catch((error: unknown) => {
    throw new Fault("permanent", messageOf(error), { cause: error });
  });
  // The transcript already holds what the agent was sent.
  const events = log.transcripts
    .flatMap(({ content }) => content.events)
    .filter((event) => event.type !== "message" || event.role === "assistant");
  for (const event of events) record(event);
  const active = events.some((event) => event.type === "message" || (workspace && event.type === "tool_call"));
  const problem = problemOf(log, format, events) ?? (active ? undefined : "holds no reply");
  if (problem) throw new Fault("permanent", `${place} ${problem}`);
  return {};
}

function problemOf(log: Log<unknown>, format: string, events: readonly TranscriptEvent[]): string | undefined {
  if (log.format !== format) return `is in the ${log.format} format, not ${format}`;
  if (log.unfinishedLine) return `breaks off at line ${log.unfinishedLine}`;
  const failure = events.find((event) => event.type === "fact" && event.name === "run_error");
  return failure?.type === "fact" ? `says that the run failed: ${failure.value}` : undefined;
}
