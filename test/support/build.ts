import { execFileSync } from "node:child_process";

/** End-to-end tests run the built command, so every test run starts from a fresh bundle. */
export function setup(): void {
  execFileSync(process.execPath, ["scripts/build.mjs", "--quick"], { stdio: "inherit" });
}
