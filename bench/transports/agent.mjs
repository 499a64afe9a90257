// An agent that only echoes: as a module, or with the argument `jsonl` as a command.
import { createInterface } from "node:readline";

export default ({ message }) => message;

if (process.argv[2] === "jsonl") {
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify({ type: "reply", text: JSON.parse(line).message }));
  }
}
