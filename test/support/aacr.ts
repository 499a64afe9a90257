import { readFileSync } from "node:fs";
import { join } from "node:path";

const collapsed = (text: string): string => text.replace(/\s+/g, " ").trim();
const MARK = "SAME-AS: ";

/** The corpus's synthetic findings restate a reference after "SAME-AS: ". This tells which, under any prompt. */
export function standInJudge(folder: string): (prompt: string) => "yes" | "no" {
  const pulls: { comments: { note: string }[] }[] = JSON.parse(
    readFileSync(join(folder, "positive_samples.json"), "utf8"),
  );
  const notes = pulls.flatMap(({ comments }) => comments.map(({ note }) => collapsed(note)));
  notes.sort((a, b) => b.length - a.length);
  return (prompt) => {
    const text = collapsed(prompt);
    const rest = text.includes(MARK) ? text.slice(text.indexOf(MARK) + MARK.length) : "";
    const note = notes.find((one) => rest.startsWith(one));
    return note !== undefined && text.indexOf(note) !== text.lastIndexOf(note) ? "yes" : "no";
  };
}
