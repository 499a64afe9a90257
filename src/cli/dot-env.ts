import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";

/** The environment as it was given, for a child process that should read `.env` afresh. */
export const GIVEN_ENV: Readonly<NodeJS.ProcessEnv> = { ...process.env };

/** What the environment already holds wins. A folder named `.env` is a Python virtual environment. */
export function loadDotEnv(): void {
  if (!statSync(".env", { throwIfNoEntry: false })?.isFile()) return;
  const values = parseEnv(new TextDecoder().decode(readFileSync(".env")));
  for (const [name, value] of Object.entries(values)) process.env[name] ??= value;
}
