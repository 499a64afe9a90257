// `npm start`: the example agent passes against its baseline, and the same agent with a bug does not.
import { spawnSync } from "node:child_process";
import { relative } from "node:path";
import { fileURLToPath } from "node:url";

const local = (path) => relative(".", fileURLToPath(new URL(`../${path}`, import.meta.url)));
const [suite, buggy] = [local("examples/support/fairtrial.yaml"), local("examples/support/buggy.yaml")];
const baseline = ".fairtrial/example-baseline.json";

const steps = [
  {
    title: "Record how the example support agent behaves today.",
    args: ["baseline", baseline, suite, "--all"],
    code: 0,
  },
  { title: "Test the unchanged agent against that.", args: ["run", suite, "--baseline", baseline], code: 0 },
  {
    title: "Test it after a careless edit, which mixes up cents and dollars.",
    args: ["run", buggy, "--target", "buggy", "--baseline", baseline],
    code: 1,
  },
];

for (const [index, { title, args, code }] of steps.entries()) {
  console.log(`\n── ${index + 1}. ${title}\n$ fairtrial ${args.join(" ")}\n`);
  const { status } = spawnSync(process.execPath, [local("dist/cli.js"), ...args], { stdio: "inherit" });
  if (status !== code) {
    console.error(`\nThat step should have exited ${code}, and exited ${status}.`);
    process.exit(1);
  }
}
console.log("\nThe bug was caught: that last command exited 1, which would stop a merge. See docs/regressions.md.");
console.log(`To see what broke, and why: node ${local("dist/cli.js")} serve`);
