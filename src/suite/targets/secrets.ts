import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { unescape as percentDecoded } from "node:querystring";
import type { Environment } from "../../core/target.ts";
import { isTemplate } from "../../core/template.ts";
import { stringsOf } from "../written.ts";
import type { Expanded } from "./environment.ts";

const SHORTEST = 8;
const CREDENTIAL =
  /(^|_)((api|access|secret|private)?key|(access|auth)?token|secret|pass|password|passwd|passphrase|pwd|pat|jwt|bearer|credentials?|auth|authorization|cookie|sig|signature)(_|$)/;
const ABOUT_A_CREDENTIAL =
  /_(file|path|dir|sock|url|uri|endpoint|name|type|mode|method|header|count|limit|env)$|^pwd$|^git_config_key/;
const HARMLESS_AUTH_SETTINGS = ["type", "header", "name", "user", "username", "scheme", "algorithm", "claims"];

/** The values to blank wherever they occur, longest first. So a short or harmless value must not be among them. */
export function secretsOf(settings: readonly Expanded[], env: Environment): string[] {
  const strings = settings.flatMap(stringsOf);
  const models = new Set(
    strings.flatMap(({ path, value }) => (path.includes("model") ? [value, modelName(value)] : [])),
  );
  const found = [
    ...Object.entries(env).flatMap(([name, value = ""]) => [...(isCredential(name) ? [value] : []), ...inUrl(value)]),
    ...strings.flatMap(({ path, value }) => [...(holdsCredential(path) ? withToken(value) : []), ...inUrl(value)]),
    ...settings.flatMap(insertedSecrets),
  ];
  const secrets = found.map((value) => value.trim()).filter((value) => !models.has(value) && !isHarmless(value));
  return [...new Set(secrets)].sort((a, b) => b.length - a.length);
}

function modelName(model: string): string {
  return model.slice(model.indexOf("/") + 1);
}

/** Whether a variable, header, key or query parameter of this name is likely to hold one. */
function isCredential(name: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replaceAll("-", "_");
  return (CREDENTIAL.test(words) || words.endsWith("password")) && !ABOUT_A_CREDENTIAL.test(words);
}

function holdsCredential(path: readonly PropertyKey[]): boolean {
  // The first steps are `targets` and the target's name, which says nothing about its settings.
  const keys = path.slice(path[0] === "targets" ? 2 : 1).filter((key) => typeof key === "string");
  if (keys.includes("auth")) return !keys.some((key) => HARMLESS_AUTH_SETTINGS.includes(key));
  return isCredential(keys.at(-1) ?? "");
}

function withToken(value: string): string[] {
  if (isTemplate(value) || value.includes("${")) return [];
  return [value, value.replace(/^(bearer|basic|token)\s+/i, "")];
}

function inUrl(text: string): string[] {
  if (!text.includes("://") && !text.startsWith("${")) return [];
  const [, user, password] = /:\/\/([^/\s:@]*):([^/\s]+)@/.exec(text) ?? [];
  const query = [...text.matchAll(/[?&]([\w-]+)=([^&#\s{]+)/g)];
  const values = [
    password ?? [],
    query.flatMap(([, name = "", value = ""]) => (isCredential(name) ? [value] : [])),
  ].flat();
  // A URL's password is sent as Basic credentials, and a server may echo those.
  const basic =
    password && /^(http|ws)/.test(text) ? Buffer.from(percentDecoded(`${user}:${password}`)).toString("base64") : [];
  return values.flatMap((value) => [value, percentDecoded(value)]).concat(basic);
}

/** Whatever its name, a variable that goes into a header, a query or a credential is kept out of sight. */
function insertedSecrets({ inserted }: Expanded): string[] {
  return inserted.flatMap(({ place: { path, value }, text }) => {
    const inQuery = path.at(-1) === "url" && /\?.*\$\{/.test(String(value));
    const hidden = inQuery || holdsCredential(path) || path.some((key) => key === "headers" || key === "query");
    return hidden ? [text] : [];
  });
}

function isHarmless(value: string): boolean {
  if (value.length < SHORTEST || value.startsWith("$.") || value.startsWith("${")) return true;
  if (/^(application|text)\/[\w.+-]+$/.test(value) || /^https?:\/\/[^@?]*$/.test(value)) return true;
  return isAbsolute(value) && existsSync(value);
}
