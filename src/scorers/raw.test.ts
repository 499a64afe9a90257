import { expect, test } from "vitest";
import { rawKeySchema, readRaw } from "./raw.ts";

const stream = [{ hits: ["old"] }, "[DONE]", { hits: ["new"], data: { hits: [{ id: 1 }] } }, { text: "hi" }];

test.each([
  [{ hits: [] }, "hits", []],
  [{ hits: [] }, "constructor", undefined],
  [undefined, "$.hits", undefined],
  [stream, "hits", ["new"]],
  [stream, "$.data.hits", [{ id: 1 }]],
  [stream, "$[0].hits", ["old"]],
  [stream, "$.data.hits[*].id", [1]],
  [{ a: { hits: [1, 2] } }, "$..hits", [1, 2]],
])("in %j, %s reads %j", (raw, key, expected) => {
  expect(readRaw(raw, key)).toEqual(expected);
});

test("a key that starts with $ must be a JSONPath", () => {
  expect(["a[", "$.a", "$.a["].map((key) => rawKeySchema.safeParse(key).success)).toEqual([true, true, false]);
});
