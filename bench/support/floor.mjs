// The floor: the same requests and checks as the benchmark's suite, on bare node:http, storing nothing.
// Usage: node floor.mjs BASE_URL CONCURRENCY [judge]
import { readFileSync } from "node:fs";

// On Node 24, an `import` of this module takes as long again as starting Node.
const { Agent, request } = process.getBuiltinModule("node:http");
const [baseUrl, concurrency, judged] = process.argv.slice(2);
const options = {
  method: "POST",
  agent: new Agent({ keepAlive: true }),
  headers: { "content-type": "application/json" },
};
const cases = readFileSync("cases.csv", "utf8").split("\n").slice(1);
const rows = cases.values();
let passed = 0;

function ask(model, content) {
  return new Promise((resolve, reject) => {
    const call = request(`${baseUrl}/chat/completions`, options, (response) => {
      let body = "";
      response.setEncoding("utf8").on("data", (chunk) => {
        body += chunk;
      });
      response.on("end", () => resolve(JSON.parse(body).choices[0].message.content));
    });
    call.on("error", reject).end(JSON.stringify({ model, messages: [{ role: "user", content }] }));
  });
}

async function work() {
  for (const row of rows) {
    const [, question, expected] = row.split(",");
    const reply = await ask("agent", question);
    if (!reply.includes(expected) || reply.includes("sorry") || !/order \d+/.test(reply)) continue;
    if (!judged || JSON.parse(await ask("judge", `${question}\n${reply}`)).criteria.helpful.score === 1) passed++;
  }
}

await Promise.all(Array.from({ length: Number(concurrency) }, work));
console.log(JSON.stringify({ passed, failed: cases.length - passed }));
