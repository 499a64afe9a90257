// An agent that only echoes, whole or a word an event. Forked with an IPC channel, it sends its port once it listens.
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

function eventsOf(request) {
  const words = JSON.parse(request).message.split(/(?= )/);
  return [...words.map((text) => ({ text })), { end: true }].map((event) => JSON.stringify(event));
}

const REPLIES = {
  "/json": ["application/json", (request) => [JSON.stringify({ text: JSON.parse(request).message })]],
  "/sse": ["text/event-stream", (request) => eventsOf(request).map((event) => `data: ${event}\n\n`)],
  "/ndjson": ["application/x-ndjson", (request) => eventsOf(request).map((event) => `${event}\n`)],
};

const server = createServer(async (request, response) => {
  const [type, piecesOf] = REPLIES[request.url];
  response.setHeader("content-type", type);
  for (const piece of piecesOf(Buffer.concat(await request.toArray()))) response.write(piece);
  response.end();
});

new WebSocketServer({ server }).on("connection", (socket) => {
  socket.on("message", (request) => {
    for (const event of eventsOf(request)) socket.send(event);
  });
});

server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
