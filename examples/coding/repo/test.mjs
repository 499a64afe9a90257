import assert from "node:assert/strict";
import { page } from "./pages.mjs";

assert.deepEqual(page(["a", "b", "c", "d"], 3, 1), ["a", "b", "c"]);
assert.deepEqual(page(["a", "b", "c", "d"], 3, 2), ["d"]);
