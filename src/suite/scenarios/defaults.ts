import { canonicalJson, isRecord } from "../../core/json.ts";
import { type Document, lineageOf } from "../files/document.ts";
import type { Mistakes } from "../mistakes.ts";
import { at, fieldsOf, isSet, placeOf, type Written } from "../written.ts";

/** Keys whose defaults are added to a scenario's own value. Any other default gives way to it. */
const ADDED = ["gates", "scorers", "tags", "vars"];

/** A scenario, then the `defaults` that apply to it, nearest first. */
export type Layers = readonly Written[];

/** Gives the defaults for the scenarios of a file, nearest first. */
export function defaultsFinder(documents: readonly Document[], mistakes: Mistakes): (document: Document) => Layers {
  const shared = documents
    .filter((document) => !isSet(at(document, "scenarios")) && !isSet(at(document, "include")))
    .map((document) => at(document, "defaults"));
  refuseRivals(shared, mistakes);
  return (document) =>
    [...lineageOf(document).map((outer) => at(outer, "defaults")), ...shared, document.fallback ?? []]
      .flat()
      .filter(isSet);
}

/** No shared file is nearer than another, so the order of their names must not decide between them. */
function refuseRivals(shared: Layers, mistakes: Mistakes): void {
  const first = new Map<string, Written>();
  for (const [key, field] of shared.flatMap(fieldsOf)) {
    const rival = first.get(key);
    if (!rival) first.set(key, field);
    else if (!ADDED.includes(key) && canonicalJson(rival.value) !== canonicalJson(field.value)) {
      mistakes.add(field, `${placeOf(rival)} gives the whole suite another default for "${key}". Keep one of them.`);
    }
  }
}

export function nearest(layers: Layers, key: string): Written | undefined {
  const layer = layers.find(({ value }) => holds(value, key));
  return layer && at(layer, key);
}

/** Every value of a key that adds up, outermost first. */
export function gathered(layers: Layers, key: string): Written[] {
  return layers.flatMap((layer) => (holds(layer.value, key) ? [at(layer, key)] : [])).reverse();
}

function holds(value: unknown, key: string): boolean {
  return isRecord(value) && value[key] !== undefined;
}
