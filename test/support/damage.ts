// Good input, spoilt. Wholly random input is refused at its first byte, and so tests little.
import fc from "fast-check";

const PIECES = [..."\"'\\,;:-#&*!|<>[]{}%$ \t\r\n\0é\ufeff", "{{", "}}", "{%", "%}", "\n\n", "😀", "1e999", "null"];
const ODD_VALUES = [
  ...[null, true, 0, -1, 1.5, 1e300, [], [null], [[]], [{}], {}, { toString: 1 }, { length: 1e9 }],
  ...["", " ", "constructor", "__proto__", "a\0b", "x".repeat(300), "{{", "{{ x }}", "$[", "(", "\ud800"],
];

/** The text with a few stretches cut out, repeated or overwritten. */
export function damagedText(text: string): fc.Arbitrary<string> {
  const edit = fc.tuple(fc.nat(text.length), fc.constantFrom(0, 0, 1, 3, 20, -20, 1e9), fc.constantFrom("", ...PIECES));
  return fc
    .array(fc.noBias(edit), { minLength: 1, maxLength: 3 })
    .map((edits) => edits.reduce((so, [at, cut, piece]) => so.slice(0, at) + piece + so.slice(at + cut), text));
}

/** The value as JSON, with a few of its parts missing, of the wrong kind, or put in each other's place. */
export function damagedJson(value: unknown, write: (value) => string = JSON.stringify): fc.Arbitrary<string> {
  const parts: unknown[] = [];
  JSON.stringify(value, (_, part) => parts.push(part) && part);
  const other = fc.oneof(
    { arbitrary: fc.constantFrom(undefined, ...ODD_VALUES), weight: 3 },
    fc.constantFrom(...parts),
  );
  const edit = fc.noBias(fc.tuple(fc.integer({ min: 1, max: parts.length - 1 }), other));
  const reshaped = fc.array(edit, { minLength: 1, maxLength: 2 }).map((list) => {
    const edits = new Map(list);
    let at = -1;
    return write(
      JSON.parse(JSON.stringify(value, (_, part) => (edits.has(++at) ? structuredClone(edits.get(at)) : part))),
    );
  });
  return fc.oneof({ arbitrary: reshaped, weight: 3 }, damagedText(write(value)));
}

export function jsonLines(records: unknown[]): string {
  return records.map((record) => `${JSON.stringify(record)}\n`).join("");
}
