import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

/** Why whatever needs a browser is skipped, if it is. */
export const NO_CHROMIUM = executablePath ? undefined : "Chromium is not installed (no chromium on the PATH)";

/** It makes no request of its own. */
export function launchChromium(): Promise<Browser> {
  const quiet = ["background-networking", "component-update", "sync", "quic", "gpu"].map((part) => `--disable-${part}`);
  return chromium.launch({ executablePath, args: [...quiet, "--no-first-run"] });
}
