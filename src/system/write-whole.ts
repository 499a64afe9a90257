import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf } from "../core/errors.ts";

/** A crash leaves the old file or the new one, never half of either. */
export async function writeWhole(
  path: string,
  pieces: Iterable<string | Buffer> | AsyncIterable<string>,
): Promise<void> {
  const draft = `${path}.${randomUUID()}.partial`;
  await mkdir(dirname(path), { recursive: true });
  try {
    await pipeline(pieces, createWriteStream(draft, { flush: true }));
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new Error(messageOf(cause).replaceAll(draft, path), { cause });
  }
}
