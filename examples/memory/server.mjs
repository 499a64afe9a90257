// Serves the agent on this machine: node server.mjs [--port 8377] [--leaky]
// POST { user_id, message } to /chat for one JSON body, or to /stream for server-sent events.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { createAgent } from "./agent.mjs";

const { values } = parseArgs({ options: { port: { type: "string", default: "8377" }, leaky: { type: "boolean" } } });
const agent = createAgent(values);

const server = createServer(async (request, response) => {
  const body = await json(request).catch(() => undefined);
  if (typeof body?.message !== "string") return response.writeHead(400).end("Send JSON: { user_id, message }");
  const { text, raw } = agent(body);
  if (request.url !== "/stream") {
    return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ text, ...raw }));
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  const words = text.split(/(?<= )/).map((delta) => ({ delta }));
  for (const event of [raw, ...words]) response.write(`data: ${JSON.stringify(event)}\n\n`);
  response.end("data: [DONE]\n\n");
});

server.listen(Number(values.port), "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
