export interface Edit {
  readonly mark: " " | "-" | "+";
  readonly line: string;
}

/** The search's memory grows with the square of this. */
const MOST_EDITS = 2000;

/** The shortest way from one list of lines to another (Myers, 1986). Past `MOST_EDITS`, it replaces them all. */
export function editsBetween(before: readonly string[], after: readonly string[]): Edit[] {
  // rounds[d][i] is how far into `before` one gets with d edits, of which i are removals.
  const rounds: Int32Array[] = [];
  for (let edits = 0; edits <= MOST_EDITS && before.length > 0 && after.length > 0; edits++) {
    const round = new Int32Array(edits + 1);
    for (let removals = 0; removals <= edits; removals++) {
      let x = lastEdit(rounds.at(-1), removals).x;
      let y = x + edits - 2 * removals;
      for (; x < before.length && y < after.length && before[x] === after[y]; y++) x++;
      round[removals] = x;
      if (x >= before.length && y >= after.length) return retrace(rounds, removals, before, after);
    }
    rounds.push(round);
  }
  return [...before.map((line): Edit => ({ mark: "-", line })), ...after.map((line): Edit => ({ mark: "+", line }))];
}

function lastEdit(previous: Int32Array | undefined, removals: number): { x: number; removed: boolean } {
  if (!previous) return { x: 0, removed: false };
  const byRemoving = (previous[removals - 1] ?? -2) + 1;
  const byAdding = previous[removals] ?? -1;
  return { x: Math.max(byRemoving, byAdding), removed: byRemoving > byAdding };
}

function retrace(rounds: Int32Array[], removals: number, before: readonly string[], after: readonly string[]): Edit[] {
  const edits: Edit[] = [];
  let [x, y] = [before.length, after.length];
  for (let round = rounds.length - 1; round >= -1; round--) {
    const edit = lastEdit(rounds[round], removals);
    for (; x > edit.x; y--) edits.push({ mark: " ", line: before[--x] ?? "" });
    if (round < 0) break;
    edits.push(edit.removed ? { mark: "-", line: before[--x] ?? "" } : { mark: "+", line: after[--y] ?? "" });
    if (edit.removed) removals--;
  }
  return edits.reverse();
}

const CONTEXT = 3;

/** The hunks of a unified diff between two texts. */
export function hunksBetween(before: string, after: string): string {
  const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const edits = editsBetween(linesOf(before), linesOf(after));
  const hunks: { from: number; to: number; edits: Edit[] }[] = [];
  let [from, to, open] = [0, 0, false];
  for (const [at, edit] of edits.entries()) {
    const shown = edits.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ mark }) => mark !== " ");
    if (shown && !open) hunks.push({ from, to, edits: [] });
    if (shown) hunks.at(-1)?.edits.push(edit);
    open = shown;
    if (edit.mark !== "+") from++;
    if (edit.mark !== "-") to++;
  }
  return hunks
    .map((hunk) => {
      const lines = hunk.edits.map(
        ({ mark, line }) => `${mark}${line}${line.endsWith("\n") ? "" : "\n\\ No newline at end of file\n"}`,
      );
      return `@@ -${range(hunk.from, hunk.edits, "+")} +${range(hunk.to, hunk.edits, "-")} @@\n${lines.join("")}`;
    })
    .join("");
}

function range(skipped: number, edits: readonly Edit[], absent: Edit["mark"]): string {
  const length = edits.filter(({ mark }) => mark !== absent).length;
  return `${length === 0 ? skipped : skipped + 1},${length}`;
}
