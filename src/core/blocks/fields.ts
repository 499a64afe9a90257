import { decodeJson, isRecord } from "../json.ts";
import { asText } from "../text.ts";
import type { Message, ToolResultEvent, TranscriptEvent } from "../transcript.ts";

/** An object in somebody else's format: any field may be missing, or of another type. */
export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = {};

export function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : NO_FIELDS;
}

/** The objects in a list. */
export function recordsOf(value: unknown): Fields[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : typeof value === "number" ? String(value) : "";
}

export function tokensOf(value: unknown): number {
  return typeof value === "number" && value > 0 ? value : 0;
}

export function roleOf(role: unknown): Message["role"] | undefined {
  if (role === "system" || role === "developer") return "system";
  return role === "user" || role === "assistant" ? role : undefined;
}

/** The text of content that is either a string or a list of blocks. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  return recordsOf(content)
    .flatMap((block) => (isText(block) ? [block.text] : []))
    .join("\n");
}

/** A tool's output: text when it is only text, and otherwise as it was given. */
export function outputOf(content: unknown): unknown {
  return Array.isArray(content) && content.length > 0 && content.every(isText) ? textOf(content) : (content ?? "");
}

function isText(block: unknown): block is { text: string } {
  if (!isRecord(block) || typeof block.text !== "string") return false;
  return block.type === "text" || block.type === "input_text" || block.type === "output_text";
}

/** Adds text, joining it to a message that it directly follows. Models split one sentence over several blocks. */
export function addText(events: TranscriptEvent[], role: Message["role"] | undefined, text: string): void {
  if (role === undefined || text === "") return;
  const last = events.at(-1);
  if (last?.type !== "message") events.push({ type: "message", role, text });
  else events[events.length - 1] = { ...last, text: last.text + (role === "assistant" ? "" : "\n") + text };
}

/** Without an error flag, an output that starts with "Error" is taken for a failure. */
export function resultOf(id: string, output: unknown, failed: boolean | undefined): ToolResultEvent {
  if (failed === undefined && typeof output === "string" && /^\s*Error(?![a-z])/.test(output)) {
    return { type: "tool_result", id, output, error: true, inferred: true };
  }
  return { type: "tool_result", id, output, error: failed === true };
}

/** Arguments sent as JSON text are parsed. Text that is not JSON stays as it is. */
export function argsOf(written: unknown): unknown {
  if (typeof written !== "string") return written ?? {};
  if (written.trim() === "") return {};
  try {
    return parseExactJson(written);
  } catch {
    return written;
  }
}

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `decodeJson`, except that an integer too large for a double keeps its digits, as a string. */
export function parseExactJson(text: string): unknown {
  const value = decodeJson(text);
  if (!holdsRoundedInteger(value)) return value;
  const rounded = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
  return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => (rounded(token) ? `"${token}"` : token)));
}

function holdsRoundedInteger(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return false;
  if (Array.isArray(value)) return value.some(holdsRoundedInteger);
  for (const key in value) if (holdsRoundedInteger((value as Fields)[key])) return true;
  return false;
}

/** An error as formats give it: text, or an object with a message. */
export function errorTextOf(error: unknown): string {
  return stringOf(fieldsOf(error).message) || asText(error);
}
