// Targets through the built command.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { project } from "./support/cli.ts";
import { serve } from "./support/targets.ts";

function suite(target, checks: object = { gates: [{ not_contains: "sorry" }] }) {
  const scenarios = [{ id: "greeting", prompt: "Hello there", repeat: 1, ...checks }];
  return { "fairtrial.yaml": JSON.stringify({ targets: { agent: target }, scenarios }) };
}

test("a TypeScript agent can import fairtrial from a folder where it is not installed", async () => {
  const agent = `import { defineTarget } from "fairtrial";
    export default defineTarget(({ message }): string => message);`;
  const { code, stdout } = await project({ ...suite({ module: "agent.ts" }), "agent.ts": agent }).run(["run"]);
  expect(code, stdout).toBe(0);
});

test("an agent that crashes in silence does not pass a check for what it must not say", async () => {
  const { code, json } = await project(suite({ command: "echo no key >&2; exit 3" })).json(["run"]);
  expect(code).toBe(3);
  expect(json.results[0].trials[0].error).toEqual({ kind: "target", message: expect.stringMatching(/3: no key$/) });
});

test("a Python scorer grades a Python agent, in more trials than it has processes", async () => {
  const scorers = [{ python: "bot.py:brevity", config: { words: 1 }, threshold: 0.5 }];
  const app = project({
    ...suite({ python: "bot.py:reply" }, { scorers, repeat: 6 }),
    "bot.py": `def reply(message): return message
def brevity(reply, config):
    print("noise")
    return {"score": config["words"] / len(reply.split())}`,
  });
  const { code, json } = await app.json(["run"]);
  expect(code).toBe(0);
  expect(json.results[0].trials).toMatchObject(Array(6).fill({ scores: [{ scorer: "brevity", score: 0.5 }] }));
});

test("a Python scorer that does not exist stops the run before any call", async () => {
  const { url, requests } = await serve(() => "hi");
  const app = project({ ...suite({ http: { url } }, { scorers: [{ python: "bot.py:missing" }] }), "bot.py": "" });
  expect(await app.run(["run"])).toMatchObject({ code: 2, stderr: expect.stringContaining("no attribute 'missing'") });
  expect(requests).toEqual([]);
});

test.each([
  [{ command: "cat", keep_alive: true }, "`keep_alive` needs `protocol: jsonl`"],
  [{ http: { url: "localhost/chat" } }, "must start with http://"],
])("validate refuses %j", async (target, cause) => {
  const { code, stderr } = await project(suite(target)).run(["validate"]);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(cause) });
});

test("a secret that a server echoes is neither printed nor stored", async () => {
  const token = "canary-1234567890";
  const { url, requests } = await serve((sent, response) =>
    response.writeHead(401).end(`rejected ${sent.url} ${sent.headers.authorization}`),
  );
  const app = project(suite({ http: { url: `${url}/?key=\${BOT}`, auth: { bearer: "${BOT}" } } }));
  const { stdout, stderr } = await app.run(["run"], { env: { BOT: token } });
  const stored = readdirSync(app.path(".fairtrial")).map((name) => readFileSync(app.path(`.fairtrial/${name}`)));
  expect(requests).toMatchObject([{ url: `/?key=${token}`, headers: { authorization: `Bearer ${token}` } }]);
  for (const output of [stdout + stderr, stored.join("")]) {
    expect(output).toContain("rejected");
    expect(output).not.toContain(token);
  }
});

test.each([
  { command: "no-such-agent" },
  { command: "./no-such-agent --quiet" },
  { command: "cat | no-such-agent" },
  { command: "node no-such-agent.mjs" },
  { command: "no-such-agent", protocol: "jsonl", keep_alive: true },
  { command: "node no-such-agent.mjs", protocol: "jsonl" },
])("a missing program stops the run at once, and resume goes on when it is mended: %j", async (target) => {
  const gates = [{ contains: "Hello" }];
  const scenarios = ["a", "b", "c"].map((id) => ({ id, prompt: "Hello", gates }));
  const file = (agent) => ({ "fairtrial.yaml": JSON.stringify({ targets: { agent }, scenarios }) });
  const app = project(file(target));
  const { code, json } = await app.json(["run", "--concurrency", "1"]);
  expect([code, json.totals.errors, json.stop]).toEqual([
    3,
    1,
    { cause: "fatal", message: expect.stringContaining("no-such-agent") },
  ]);
  app.write(file({ command: "cat" }));
  expect((await app.json(["resume"])).json.totals.passed).toBe(3);
});

test.each([[["{{ message }}"]], [["node", "crash.mjs"]]])(
  "a fault of one trial's %j stops no other",
  async (command) => {
    const scenarios = ["a", "b"].map((id) => ({ id, prompt: `no-such-${id}`, gates: [{ contains: "x" }] }));
    const app = project({
      "fairtrial.yaml": JSON.stringify({ targets: { agent: { command } }, scenarios }),
      "crash.mjs": "process.exit(127);",
    });
    const { json } = await app.json(["run", "--concurrency", "1"]);
    expect([json.stop, json.totals.errors]).toEqual([null, 2]);
  },
);
