import { hash } from "node:crypto";
import { canonicalJson } from "./json.ts";

/** A short digest that is the same on every machine for equal values. */
export function fingerprint(value: unknown): string {
  return hash("sha256", canonicalJson(value)).slice(0, 16);
}
