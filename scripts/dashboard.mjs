// Builds web/ into one page that holds its own code, styles and fonts. It is served, and it is the HTML report.
import { hash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const PAGE = "dist/dashboard.html";

/** @type {() => boolean} */
export function dashboardIsStale() {
  const built = statSync(PAGE, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const inside = (folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);
  const sources = [
    ...inside("web"),
    ...inside("src/core"),
    ...inside("src/math"),
    "scripts/dashboard.mjs",
    "package-lock.json",
  ];
  return sources.some((file) => statSync(file).mtimeMs > built);
}

/**
 * Only this very script and style may run, and they may call nothing but the page's own server.
 * @type {(script: string, style: string) => string}
 */
function policyFor(script, style) {
  const only = (text) => `'sha256-${hash("sha256", text, "base64")}'`;
  const sources = `script-src ${only(script)}; style-src ${only(style)}; font-src data:; img-src data:`;
  return `default-src 'none'; ${sources}; connect-src 'self'; base-uri 'none'; form-action 'none'`;
}

/**
 * Returns the paths of the files that went into the page.
 * @type {() => Promise<string[]>}
 */
export async function buildDashboard() {
  const { outputFiles, metafile } = await build({
    entryPoints: ["web/main.tsx"],
    outdir: "dist",
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    define: { "process.env.NODE_ENV": '"production"' },
    loader: { ".woff2": "dataurl" },
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  const [script, style] = [".js", ".css"].map((end) => outputFiles.find(({ path }) => path.endsWith(end)).text);
  const parts = {
    "%policy%": policyFor(script, style),
    "<!-- style -->": `<style>${style}</style>`,
    "<!-- script -->": `<script type="module">${script}</script>`,
  };
  const page = readFileSync("web/index.html", "utf8").replace(/<!-- \w+ -->|%policy%/g, (slot) => parts[slot]);
  mkdirSync("dist", { recursive: true });
  writeFileSync(PAGE, page);
  // The outputs' own lists leave out the fonts.
  return Object.keys(metafile.inputs);
}
