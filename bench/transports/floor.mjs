// The floor: the same messages over the same channel with the same check, storing nothing.
// Usage: node floor.mjs CONCURRENCY CHANNEL ADDRESS_OR_COMMAND...
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const [concurrency, channel, address, ...args] = process.argv.slice(2);
const textOf = (events) => events.map((event) => JSON.parse(event).text ?? "").join("");

// Each gives the function that one lane of trials sends its messages through.
const CHANNELS = {
  async module() {
    const { default: agent } = await import(address);
    return (message) => agent({ message });
  },
  text: () => (message) => {
    const child = spawn(address, args);
    child.stdin.end(message);
    return text(child.stdout);
  },
  jsonl() {
    const child = spawn(address, args);
    const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
    return async (message) => {
      child.stdin.write(`${JSON.stringify({ message })}\n`);
      return textOf([(await lines.next()).value]);
    };
  },
  http: () => async (message) => {
    const [response] = await once(request(address, { method: "POST" }).end(JSON.stringify({ message })), "response");
    return textOf((await text(response)).match(/\{.*\}/g));
  },
  async websocket() {
    const { WebSocket } = await import("ws");
    return async (message) => {
      const events = [];
      const socket = new WebSocket(address);
      socket.on("open", () => socket.send(JSON.stringify({ message })));
      socket.on("message", (event) => (event.includes('"end"') ? socket.close() : events.push(event)));
      await once(socket, "close");
      return textOf(events);
    };
  },
};

const messages = readFileSync("cases.csv", "utf8").split("\n").slice(1).values();
let passed = 0;

async function lane() {
  const send = await CHANNELS[channel]();
  for (const message of messages) if ((await send(message)) === message) passed++;
}

await Promise.all(Array.from({ length: Number(concurrency) }, lane));
process.stdout.write(`${passed}\n`, () => process.exit());
