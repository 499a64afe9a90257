import { readAnthropicMessage, readAnthropicUsage } from "../../core/blocks/anthropic.ts";
import { type Fields, fieldsOf, stringOf } from "../../core/blocks/fields.ts";
import { digest } from "../../core/digest.ts";
import type { TranscriptEvent, Usage } from "../../core/transcript.ts";
import { COMPACTION, type Format, usageEvent } from "../format.ts";

/** The session files under `~/.claude/projects`. */
export const claudeSession: Format = {
  name: "claude-code",
  bookkeeping: true,
  recognises: (record) => "sessionId" in fieldsOf(record) && "uuid" in fieldsOf(record),
  reader(open) {
    const emit = open();
    const seen = new Set<number>();
    // A response spans several lines, and only the last has its final usage.
    const responses = new Map<number, Usage>();
    return {
      read(record) {
        const line = fieldsOf(record);
        const message = fieldsOf(line.message);
        const events = eventsOf(line);
        const [first] = events;
        if (first !== undefined && line.uuid !== undefined) {
          // A resumed session may repeat its history.
          const key = digest(stringOf(line.uuid) + ("id" in first ? first.id : ""));
          if (seen.has(key)) return;
          seen.add(key);
        }
        events.forEach(emit);
        const usage = readAnthropicUsage(message.usage);
        if (usage) responses.set(digest(stringOf(message.id ?? line.uuid)), usage);
      },
      end() {
        for (const usage of responses.values()) emit(usageEvent(usage));
      },
    };
  },
};

function eventsOf(line: Fields): TranscriptEvent[] {
  if (line.subtype === "compact_boundary") return [COMPACTION];
  if (line.type !== "user" && line.type !== "assistant") return [];
  const events = readAnthropicMessage(line.message);
  if (!line.isMeta && !line.isCompactSummary) return events;
  return events.map((event) => (event.type === "message" ? { ...event, origin: "injected" } : event));
}
