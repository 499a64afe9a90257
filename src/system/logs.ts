// Users' modules run in this process and share its streams, so what they log needs one filter for the whole process.
import { stripVTControlCharacters } from "node:util";
import { redactor } from "../core/redact.ts";
import { printable } from "../core/text.ts";

const secrets = new Set<string>();
let redact = redactor([]);

/** They stay hidden after their run, since a module may go on logging. */
export function hideInLogs(more: readonly string[]): void {
  for (const secret of more) secrets.add(secret);
  redact = redactor([...secrets]);
}

/** Plain text, safe for a terminal and free of secrets. */
export function asLog(text: string): string {
  return printable(redact(stripVTControlCharacters(text)));
}
