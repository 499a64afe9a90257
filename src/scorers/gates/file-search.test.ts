import { expect, test } from "vitest";
import { project } from "../../../test/support/cli.ts";
import { countMatches } from "./file-search.ts";

const MB = 1024 * 1024;

test("a match counts once, on whichever seam of a large file it lies", async () => {
  const seams = [0, MB - 65_536 - 3, MB - 3, 2 * MB - 131_072 - 3, 2 * MB, 3 * MB - 9];
  const text = Buffer.alloc(3 * MB, ".");
  for (const at of seams) text.write("key-12345", at);
  const path = project({ big: text }).path("big");
  expect(await countMatches(path, "key-\\d+")).toBe(seams.length);
  expect(await countMatches(path, "key-\\d+", 2)).toBe(2);
  expect(await countMatches(path, "^\\.|\\.$")).toBe(0);
});
