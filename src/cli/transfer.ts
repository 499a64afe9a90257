import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, UsageError } from "../core/errors.ts";
import { count } from "../core/text.ts";
import { withStore } from "../store/store.ts";
import { lineReader } from "../system/lines.ts";
import { type HistoryFlags, print, printJson } from "./output.ts";

const MOST_LINE_MEGABYTES = 256;

export function exportRun(reference: string, flags: HistoryFlags & { readonly out?: string }): Promise<number> {
  return withStore({ ...flags, existing: true }, async (store) => {
    if (flags.out !== undefined && resolve(flags.out) === store.address.name) {
      throw new UsageError(`--out: ${flags.out} is the history itself. Name another file.`);
    }
    const { id } = await store.runs.find(reference);
    const lines = (await store.archive()).export(id);
    if (flags.out === undefined) {
      await pipeline(lines, process.stdout);
    } else {
      await writeWhole(flags.out, lines);
      await print(`Wrote run ${id} to ${flags.out}.`);
    }
    return 0;
  });
}

/** The file appears complete or not at all. */
async function writeWhole(file: string, lines: AsyncIterable<string>): Promise<void> {
  const draft = `${file}.${process.pid}.partial`;
  try {
    await pipeline(lines, createWriteStream(draft));
    await rename(draft, file);
  } catch (cause) {
    await rm(draft, { force: true });
    throw new UsageError(`Cannot write ${file}: ${messageOf(cause).replaceAll(draft, file)}`, { cause });
  }
}

export function importRun(file: string, flags: HistoryFlags & { readonly replace?: boolean }): Promise<number> {
  return withStore(flags, async (store) => {
    const archive = await store.archive();
    const imported = await archive.import(
      linesOf(file),
      file === "-" ? "Standard input" : file,
      flags.replace ?? false,
    );
    const run = `${imported.id}, with ${count(imported.trials, "trial")}`;
    const said = {
      added: `Added run ${run}.`,
      replaced: `Replaced run ${run}.`,
      unchanged: `Run ${run}, is here already.`,
    };
    await (flags.json ? printJson(imported) : print(said[imported.result]));
    return 0;
  });
}

async function* linesOf(file: string): AsyncGenerator<string> {
  const whole: string[] = [];
  const feed = lineReader((line) => whole.push(line));
  let unended = 0;
  try {
    for await (const piece of (file === "-" ? process.stdin : createReadStream(file)).setEncoding("utf8")) {
      unended = piece.includes("\n") ? 0 : unended + piece.length;
      if (unended > MOST_LINE_MEGABYTES * 2 ** 20)
        throw new Error(`a line is over the limit of ${MOST_LINE_MEGABYTES} MB.`);
      feed(piece);
      yield* whole.splice(0);
    }
    feed("\n");
    yield* whole;
  } catch (cause) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}
