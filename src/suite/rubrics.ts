import { isRecord } from "../core/json.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Mistakes } from "./mistakes.ts";
import { at, fieldsOf, itemsOf, placeOf, type Written } from "./written.ts";

export type Rubrics = ReadonlyMap<string, Written>;

/** The named rubrics of every file, each without its `id`. */
export function rubricsOf(documents: readonly Written[], mistakes: Mistakes): Rubrics {
  const rubrics = new Map<string, Written>();
  for (const listed of documents.map((document) => at(document, "rubrics"))) {
    const named = itemsOf(listed).map((item): [unknown, Written] => [at(item, "id").value, withoutId(item)]);
    for (const [id, rubric] of [...named, ...fieldsOf(listed)]) {
      const earlier = rubrics.get(String(id));
      if (typeof id !== "string") mistakes.add(rubric, 'a rubric in this list needs an "id" that is text.');
      else if (earlier) mistakes.add(rubric, `the rubric id "${id}" is already used at ${placeOf(earlier)}.`);
      else rubrics.set(id, rubric);
    }
  }
  return rubrics;
}

function withoutId(rubric: Written): Written {
  if (!isRecord(rubric.value)) return rubric;
  const { id: _, ...value } = rubric.value;
  return { ...rubric, value };
}

export function unknownRubric(id: string, rubrics: Rubrics): string {
  const advice = didYouMean(id, rubrics.keys()) || ' Declare it under "rubrics", or write "criteria" here.';
  return `there is no rubric with the id ${JSON.stringify(id)}.${advice}`;
}
