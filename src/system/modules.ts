import { pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../core/errors.ts";

/** Loads a user's JavaScript or TypeScript file, given by its absolute path, and returns its exports. */
export async function importModule(path: string): Promise<Record<string, unknown>> {
  try {
    return await (/\.[cm]?tsx?$/.test(path) ? importTypeScript(path) : import(pathToFileURL(path).href));
  } catch (error) {
    throw new UsageError(`${path} could not be loaded: ${messageOf(error)}`, { cause: error });
  }
}

async function importTypeScript(path: string): Promise<Record<string, unknown>> {
  const { createJiti } = await import("jiti");
  return createJiti(import.meta.url, { interopDefault: false }).import(path);
}
