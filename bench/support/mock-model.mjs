// A stand-in for a Chat Completions server: `node mock-model.mjs DELAY_MS`, forked with an IPC channel.
// It sends its port once it listens, and answers any message with the calls counted since the last one.
import { createServer } from "node:http";

const delayMs = Number(process.argv[2]);
const GRADE = { reason: "It gives the order's status.", score: 1 };
// Fairtrial reads `criteria`, and the peers read the rest.
const VERDICT = JSON.stringify({ criteria: { helpful: GRADE }, ...GRADE, pass: true });
let calls = { agent: 0, judge: 0 };

function complete({ model, messages }) {
  calls[model]++;
  const order = /\d+/.exec(messages.at(-1).content)?.[0];
  const content = model === "judge" ? VERDICT : `Your order ${order} has shipped, and should arrive on Tuesday.`;
  return JSON.stringify({
    id: "mock",
    object: "chat.completion",
    model,
    choices: [{ index: 0, message: { role: "assistant", content }, finish_reason: "stop" }],
    usage: { prompt_tokens: 20, completion_tokens: 15, total_tokens: 35 },
  });
}

const server = createServer((request, response) => {
  let body = "";
  request.setEncoding("utf8").on("data", (chunk) => {
    body += chunk;
  });
  request.on("end", () => {
    const answer = () => response.setHeader("content-type", "application/json").end(complete(JSON.parse(body)));
    if (delayMs > 0) setTimeout(answer, delayMs);
    else answer();
  });
});

server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("message", () => {
  process.send(calls);
  calls = { agent: 0, judge: 0 };
});
process.on("disconnect", () => process.exit());
