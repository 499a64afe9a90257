// A coding agent with no model: it tries one small edit after another until the tests that it can see pass.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const SWAPS = { floor: ["round", "ceil"], ceil: ["floor"], "<": ["<="], ">": [">="], "+": ["-"], "-": ["+"] };

const task = readFileSync(0, "utf8");
const [, file] = /Fix (\S+)/.exec(task);
const [program, ...args] = /`(.+?)`/.exec(task)[1].split(" ");
const source = readFileSync(file, "utf8");

function repair() {
  for (const { 0: old, index } of source.matchAll(/floor|ceil|(?<= )[<>+-](?= )/g)) {
    for (const swap of SWAPS[old]) {
      writeFileSync(file, source.slice(0, index) + swap + source.slice(index + old.length));
      if (spawnSync(program, args).status === 0) return `Changed ${old} to ${swap} in ${file}. The tests pass.`;
    }
  }
  writeFileSync(file, source);
  return "I found no fix.";
}

console.log(repair());
