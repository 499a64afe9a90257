import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

// The compile cache (Node 22 and later) only covers modules that load after it is switched on.
const LAUNCHER = `#!/usr/bin/env node
process.getBuiltinModule("node:module").enableCompileCache?.();
await import("./main.js");
`;

// Bundled CommonJS packages call `require` for Node's own modules.
const REQUIRE = `const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);`;

/** esbuild cannot see through zod's re-exported `z`, and would keep all of zod with its fifty languages. */
const shakeZod = {
  name: "shake-zod",
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace('import { z } from "zod"', 'import * as z from "zod"'),
      loader: "ts",
    }));
    // One use of `z.core` keeps everything under it.
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    }));
  },
};

/**
 * Writes the command and the library to dist/, and returns the paths of the files that went into them.
 * @type {() => Promise<string[]>}
 */
export async function bundle() {
  rmSync("dist/chunks", { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: ["src/cli/main.ts", "src/index.ts"],
    outdir: "dist",
    entryNames: "[name]",
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20",
    mainFields: ["module", "main"],
    external: [...Object.keys(dependencies), "pg-native", "bufferutil", "utf-8-validate"],
    banner: { js: REQUIRE },
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
    plugins: [shakeZod],
  });
  writeFileSync("dist/cli.js", LAUNCHER, { mode: 0o755 });
  return Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
}
