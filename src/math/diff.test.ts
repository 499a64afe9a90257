import fc from "fast-check";
import { expect, test } from "vitest";
import { editsBetween, hunksBetween } from "./diff.ts";
import { lcsLength } from "./sequence.ts";

test("the edits rebuild both sides, and keep as many lines as any could", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "c"), { maxLength: 12 });
  fc.assert(
    fc.property(lines, lines, (before, after) => {
      const edits = editsBetween(before, after);
      const without = (mark) => edits.filter((edit) => edit.mark !== mark).map(({ line }) => line);
      expect([without("+"), without("-")]).toEqual([before, after]);
      expect(edits.filter(({ mark }) => mark === " ")).toHaveLength(lcsLength(before, after));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("distant changes get hunks of their own", () => {
  const before = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n";
  expect(hunksBetween(before, before.replace("1", "one").trim())).toBe(
    "@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n@@ -7,4 +7,4 @@\n 7\n 8\n 9\n-10\n+10\n\\ No newline at end of file\n",
  );
  expect(hunksBetween("", "new\n")).toBe("@@ -0,0 +1,1 @@\n+new\n");
});
