// A clerk with the parts of a real agent runtime: it assembles a prompt, works with tools, submits its output, and
// reports facts about all that. Only the model is missing: a few rules in skills.mjs stand in for it.
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SKILLS } from "./skills.mjs";

const INSTRUCTIONS = "Do the task with the files that it names, then call submit_output.";

export default function clerk({ message, system, workspace }) {
  const named = workspace ? readdirSync(workspace).filter((name) => message.includes(name)) : [];
  const prompt = {
    instructions: [INSTRUCTIONS, system].filter(Boolean).join("\n"),
    task: message,
    context: named.map((name) => readFileSync(join(workspace, name), "utf8").trim()).join("\n\n"),
  };

  const tool_calls = [];
  const tool = (name, run) => (args) => tool_calls.push({ name, args, result: run(args) ?? "ok" });
  const tools = {
    write_file: tool("write_file", ({ path, text }) => writeFileSync(join(workspace, path), text)),
    upload_artifact: tool("upload_artifact", ({ path }) => ({ bytes: statSync(join(workspace, path)).size })),
    submit_output: tool("submit_output", () => "accepted"),
  };

  const output = work(prompt, tools);
  tools.submit_output(output);
  const prompt_sections = Object.fromEntries(Object.entries(prompt).map(([id, text]) => [id, text.length]));
  const facts = { model: "rules-1", workspace_mode: workspace ? "scratch" : "none", prompt_sections };
  return { text: output.response, tool_calls, facts };
}

function work(prompt, tools) {
  const [pattern, skill] = SKILLS.find(([pattern]) => pattern.test(prompt.task)) ?? [];
  if (!skill) return { response: "I cannot do that.", verification: "None of my skills fits the task." };
  const output = skill(pattern.exec(prompt.task), prompt, tools);
  const signOff = /end every response with [^"]*"(.+?)"/i.exec(prompt.instructions)?.[1];
  return signOff ? { ...output, response: `${output.response} ${signOff}` } : output;
}
