import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";
import { parseExactJson } from "../core/json.ts";
import { statOf } from "../core/stat.ts";

/** A user's UTF-8 file, less any byte-order mark. `name` is what to call it in a message. */
export function readText(path: string, name: string, mostMegabytes: number): string {
  const found = statOf(path);
  if (!found || found.isDirectory()) throw new UsageError(`${name}: there is no such file.`);
  if (found.size > mostMegabytes * 2 ** 20) {
    throw new UsageError(`${name}: the file is larger than the limit of ${mostMegabytes} MB. Split it.`);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    const cause = error instanceof TypeError ? "the file is not UTF-8 text. Save it as UTF-8." : messageOf(error);
    throw new UsageError(`${name}: ${cause}`);
  }
}

/** The JSON in a user's file, or in one `line` of it. */
export function jsonAt(text: string, name: string, line?: number): unknown {
  try {
    return parseExactJson(text);
  } catch (error) {
    const said = messageOf(error).replace(/\s+/g, " ");
    const position = said.includes("end of JSON") ? text.trimEnd().length : /at position (\d+)/.exec(said)?.[1];
    const at = line ?? (position && text.slice(0, Number(position)).split("\n").length);
    const cause = said.replace(/( in JSON)? at position.*| is not valid JSON$/, "");
    throw new UsageError(
      `${name}${at ? `:${at}` : ""}: ${error instanceof SyntaxError ? `this is not JSON (${cause})` : cause}.`,
    );
  }
}
