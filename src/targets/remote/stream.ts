import { errorTextOf, fieldsOf, recordsOf } from "../../core/blocks/fields.ts";
import { Fault } from "../../core/errors.ts";
import { canonicalJson, isRecord, parseJson } from "../../core/json.ts";
import { asText, count } from "../../core/text.ts";
import { excerpt } from "../../system/http-status.ts";
import { FORMATS } from "./formats.ts";
import type { Answer } from "./incoming.ts";
import type { EventMatch, Remote } from "./settings.ts";

/** One event of a stream, or one WebSocket message. */
export interface Frame {
  readonly text: string;
  /** Its SSE event name. */
  readonly name?: string | undefined;
}

export function isMatch(match: EventMatch | undefined, { text, name }: Frame, value: unknown): boolean {
  if (match === undefined) return false;
  return typeof match === "string" ? text.trim() === match || name === match : holds(value, match);
}

function holds(value: unknown, wanted: unknown): boolean {
  if (!isRecord(wanted)) return canonicalJson(value) === canonicalJson(wanted);
  return isRecord(value) && Object.entries(wanted).every(([key, field]) => holds(value[key], field));
}

const PASSING_ERROR = /overloaded|rate_limit|server_error|api_error|^429$|^5\d\d$/;

/** Collects the events of one streamed reply, and knows when it has ended. */
export class Stream implements Answer {
  readonly streamed = true;
  readonly values: unknown[] = [];
  readonly texts: string[] = [];
  ended = false;
  readonly #remote: Remote;
  /** The events are JSON. Otherwise they are pieces of the reply, and `"yes"` keeps its quotes. */
  readonly #structured: boolean;

  constructor(remote: Remote) {
    this.#remote = remote;
    this.#structured = (remote.reply ?? remote.format) !== undefined;
  }

  add(frame: Frame): void {
    const { done, format } = this.#remote;
    if (this.ended) return;
    const value = parseJson(frame.text);
    checkForError(frame, value);
    if (this.#structured && value === undefined && frame.text.startsWith("{")) {
      throw new Fault("transient", `the stream holds an event that is cut off or not JSON: ${excerpt(frame.text)}`);
    }
    const marker = frame.text.trim() === "[DONE]";
    this.ended =
      done === undefined
        ? marker || (format !== undefined && FORMATS[format].isLast(fieldsOf(value)))
        : isMatch(done, frame, value);
    if (marker || (this.ended && !(this.#structured && isRecord(value)))) return;
    this.values.push(this.#structured || isRecord(value) ? (value ?? frame.text) : frame.text);
    this.texts.push(frame.text);
  }

  /** Call when the connection has ended. Half a reply is never graded. */
  requireWhole(): void {
    const { done, format } = this.#remote;
    if (this.ended || (done === undefined && (!format || FORMATS[format].isWhole(recordsOf(this.values))))) return;
    const last = done === undefined ? `the last event of \`format: ${format}\`` : `\`done: ${asText(done)}\``;
    throw this.cutOff(`the stream ended without ${last}`);
  }

  cutOff(cause: string): Fault {
    const last = this.texts.length === 0 ? "" : `, the last being ${excerpt(this.texts.at(-1) ?? "")}`;
    return new Fault(
      "transient",
      `the reply is incomplete: ${cause}, after ${count(this.texts.length, "event")}${last}`,
    );
  }
}

/** A server that has begun a stream can no longer change its status, so it sends its failure as an event. */
function checkForError(frame: Frame, value: unknown): void {
  const event = fieldsOf(value);
  const bare = Boolean(event.error) && (Object.keys(event).length === 1 || "choices" in event);
  if (frame.name !== "error" && event.type !== "error" && !bare) return;
  const { type, code } = fieldsOf(event.error);
  const nature = [type, code].some((kind) => PASSING_ERROR.test(String(kind))) ? "transient" : "permanent";
  const said = errorTextOf(event.errorText ?? event.error ?? value ?? frame.text);
  throw new Fault(nature, `the server sent an error in its stream: ${excerpt(said)}`);
}

export function stalled(seconds: number): Fault {
  return new Fault("limit", `the reply stalled: nothing came for ${seconds} s (idle_timeout_seconds)`);
}
