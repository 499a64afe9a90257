import { readFileSync, statSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";

/** A user's UTF-8 file, less any byte-order mark. `name` is what to call it in a message. */
export function readText(path: string, name: string, mostMegabytes: number): string {
  const found = statSync(path, { throwIfNoEntry: false });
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
