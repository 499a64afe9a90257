import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf } from "../core/errors.ts";

/** A crash leaves the old file or the new one, never half of either. */
export async function writeWhole(path: string, content: string | Buffer | AsyncIterable<string>): Promise<void> {
  const draft = `${path}.${randomUUID()}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(draft, content, { flush: true });
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new Error(messageOf(cause).replaceAll(draft, path), { cause });
  }
}
