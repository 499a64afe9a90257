import { distance } from "fastest-levenshtein";

/** ` Did you mean "x"?` when one of `known` is near enough to be what was meant, and otherwise nothing. */
export function didYouMean(written: string, known: Iterable<string>): string {
  let nearest: string | undefined;
  let least = Math.max(2, Math.floor(written.length / 3)) + 1;
  for (const name of known) {
    const edits = distance(written.toLowerCase(), name.toLowerCase());
    if (edits < least) [nearest, least] = [name, edits];
  }
  return nearest === undefined ? "" : ` Did you mean "${nearest}"?`;
}
