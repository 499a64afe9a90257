import { isRecord, parseJson } from "../core/json.ts";

/**
 * The one JSON object that a judge's reply consists of, perhaps fenced or after a `<think>` block. Nothing is fished
 * out of prose, since an object found there may be one that the judge was only quoting.
 */
export function readJsonReply(reply: string): Record<string, unknown> {
  const answer = reply.replace(/^\s*<think>.*?<\/think>/s, "").trim();
  const json = /^```(?:json)?(.*)```$/is.exec(answer)?.[1] ?? answer;
  const value = parseJson(json);
  if (!isRecord(value)) throw new Error("the reply must be exactly one JSON object, with no text around it");
  const repeated = repeatedKey(json);
  if (repeated !== undefined) throw new Error(`the key "${repeated}" appears twice in one object`);
  return value;
}

/** `JSON.parse` keeps the last of two equal keys without a word. */
function repeatedKey(json: string): string | undefined {
  const objects: Set<string>[] = [];
  for (const [token, text, colon] of json.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")\s*(:)?|[{}]/g)) {
    if (token === "{") objects.push(new Set());
    else if (token === "}") objects.pop();
    else if (text && colon) {
      const key: string = JSON.parse(text);
      if (objects.at(-1)?.has(key)) return key;
      objects.at(-1)?.add(key);
    }
  }
  return undefined;
}
