// The agent as a command: one line of JSON in, and one out, for each message.
import { createInterface } from "node:readline";
import agent from "./agent.mjs";

for await (const line of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(agent(JSON.parse(line))));
