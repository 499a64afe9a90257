// A reviewer made of three patterns: `node reviewer.mjs BASE HEAD OUTPUT`, run in the checkout.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const RULES = [
  [/"SELECT .*" \+/, "SQL is built by joining strings, so it is open to injection."],
  [/<= \w+\.length/, "Off by one: the last index is length - 1."],
  [/console\.log/, "Remove this debugging output."],
];

const [base, head, output] = process.argv.slice(2);
const changed = execFileSync("git", ["diff", "--name-only", "--diff-filter=d", "-z", base, head], { encoding: "utf8" });
const findings = [];
for (const path of changed.split("\0").filter(Boolean)) {
  for (const [index, text] of readFileSync(path, "utf8").split("\n").entries()) {
    for (const [pattern, note] of RULES) if (pattern.test(text)) findings.push({ path, line: index + 1, note });
  }
}
writeFileSync(output, JSON.stringify(findings));
