// Lets `npm start`, `npm test` and `npm run bench` work in a fresh clone: installs when a package is missing or stale.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync } from "node:fs";

const read = (path) => JSON.parse(readFileSync(path, "utf8"));

/** @type {(locked: [folder: string, { version: string, optional?: boolean }]) => boolean} */
function isCurrent([folder, { version, optional }]) {
  const manifest = `${folder}/package.json`;
  // An optional package is usually another platform's binary.
  return existsSync(manifest) ? read(manifest).version === version : optional === true;
}

const locked = Object.entries(read("package-lock.json").packages).filter(([folder]) => folder);
// A linked node_modules belongs to another checkout, and `npm ci` would empty it.
const linked = lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink();

if (!linked && !locked.every(isCurrent)) {
  const install = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  execFileSync(process.execPath, [process.env.npm_execpath, ...install], { stdio: ["ignore", 2, 2] });
}
