// Talk to the support agent with `node chat.mjs`. Type /runreport to see how efficiently it has worked so far.
import { createInterface } from "node:readline";
import { formatScorecard, scoreTrajectory } from "fairtrial";
import agent from "./agent.mjs";

/** The conversation as an OpenAI client would keep it. Anthropic and AI SDK messages work too. */
const history = [];

async function reply(message) {
  history.push({ role: "user", content: message });
  const messages = history.filter(({ role, content }) => role !== "tool" && content);
  const { text, tool_calls } = await agent({ message, messages });
  for (const { name, args, result, error } of tool_calls) {
    const id = `call_${history.length}`;
    history.push(
      { role: "assistant", tool_calls: [{ id, function: { name, arguments: JSON.stringify(args) } }] },
      { role: "tool", tool_call_id: id, content: error ? `Error: ${error}` : JSON.stringify(result) },
    );
  }
  history.push({ role: "assistant", content: text });
  return text;
}

function runReport() {
  return formatScorecard(scoreTrajectory(history, { readOnly: ["lookup_order"] }));
}

console.log('Ask about an order, such as "Where is order 1001?". /runreport scores the chat, and /quit ends it.');
const terminal = createInterface({ input: process.stdin, output: process.stdout });
terminal.prompt();
for await (const line of terminal) {
  const message = line.trim();
  if (message === "/quit") break;
  if (message) console.log(message === "/runreport" ? runReport() : await reply(message));
  if (process.stdin.isTTY) terminal.prompt();
}
terminal.close();
