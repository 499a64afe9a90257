import assert from "node:assert/strict";
import { page, pageCount } from "./pages.mjs";

const items = [1, 2, 3, 4, 5, 6, 7];
const checks = [
  [pageCount(items, 3), 3],
  [pageCount(items, 7), 1],
  [pageCount([], 3), 0],
  [page(items, 3, 3), [7]],
  [page(items, 3, 4), []],
  [page(items, 3, 0), []],
];
for (const [actual, expected] of checks) assert.deepEqual(actual, expected);
console.log(`all ${checks.length} checks passed`);
