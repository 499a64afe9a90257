import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "./support/cli.ts";
import { mockModel, verdict } from "./support/judged.ts";

const canary = (place) => `canary-${place}-1234567890`;

/** All that a request carried, with Basic credentials both as they came and decoded. */
function echoOf({ path, headers }) {
  const basic = /^Basic (.*)/.exec(headers.authorization)?.[1] ?? "";
  const sent = ["authorization", "x-api-key", "x-team", "cookie"].map((name) => headers[name]);
  return [path, ...sent, atob(basic)].filter(Boolean).join(" ");
}

function suiteAt(agent, judge) {
  const signedIn = agent.replace("//", `//me:${canary("password")}@`);
  const chat = { body: { messages: [{ role: "user", content: "{{ message }}" }] }, format: "openai" };
  return {
    targets: {
      fromEnv: { model: "openai/bot", base_url: agent },
      written: { model: "anthropic/bot", base_url: `${agent}?key=${canary("query")}`, api_key: canary("key") },
      header: { model: "openai/bot", base_url: signedIn, api_key: "", headers: { "x-team": "${TEAM}" } },
      url: { http: { ...chat, url: `${signedIn}/chat?team=\${TEAM}`, headers: { cookie: `id=${canary("cookie")}` } } },
      basic: { http: { ...chat, url: agent, auth: { basic: { username: "me", password: canary("basic") } } } },
      process: {
        command: 'echo "$BOT_TOKEN" | tee /dev/stderr; test "$(cat)" != deny',
        env: { BOT_TOKEN: canary("env") },
      },
    },
    judge: { model: "openai/judge", base_url: judge, api_key: "${JUDGE}" },
    defaults: { rubric: { criteria: [{ id: "good", description: "Good." }] } },
    scenarios: [
      { id: "judged", prompt: "echo" },
      { id: "unjudged", prompt: "confuse" },
      { id: "gated", prompt: "echo", gates: [{ equals: "other" }] },
      { id: "denied", prompt: "deny" },
    ],
  };
}

test("no secret of a key, a header or a URL is in any stored or printed byte, though every server echoes it", async () => {
  const refusal = (request) => ({ status: 403, body: { error: { message: echoOf(request) } } });
  const agent = await mockModel((request) => (request.prompt === "deny" ? refusal(request) : echoOf(request)));
  const judge = await mockModel((request) =>
    request.prompt.includes("confuse") ? refusal(request) : verdict(0).replace("Seen.", echoOf(request)),
  );
  const app = project({ "fairtrial.yaml": JSON.stringify(suiteAt(agent.url, judge.url)) });
  const env = { OPENAI_API_KEY: canary("usual"), TEAM: canary("team"), JUDGE: canary("judge") };
  const files = ["junit", "markdown", "csv", "matrix"].flatMap((format) => [`--${format}`, `out/${format}`]);
  const printed = [];
  for (const [code, ...args] of [
    [0, "list", "--json"],
    [0, "run", "--dry-run", "--json"],
    [3, "run", ...files],
    [3, "resume", "--json"],
    [3, "rescore"],
    [3, "report", "--scenario", "judged"],
    [0, "runs", "--json"],
    [0, "export"],
  ]) {
    const exit = await app.run(args, { env });
    expect(exit.code, exit.stderr).toBe(code);
    printed.push(exit.stdout, exit.stderr);
  }

  const sent = agent.requests.map(echoOf).join();
  for (const place of ["usual", "query", "key", "password", "team", "cookie", "basic"])
    expect(sent).toContain(canary(place));
  const stored = ["out", ".fairtrial"].flatMap((folder) =>
    readdirSync(app.path(folder)).map((name) => readFileSync(app.path(join(folder, name)), "latin1")),
  );
  const everything = [...printed, ...stored, ...judge.requests.map(({ text }) => text)].join("\n");
  expect(everything).toContain("[redacted]");
  expect([...new Set(everything.match(/canary-\w+|Basic [\w+/]{12,}/g))]).toEqual([]);
});

test.each([
  ["logs it", "console.log({ key }); process.stdout.write(Buffer.from(key)); console.error(key)", 0],
  ["throws it where nobody catches it", "await new Promise(() => setTimeout(() => { throw new Error(key) }))", 3],
])("a secret is not printed when a module %s", async (_, leak, code) => {
  const app = project({
    "fairtrial.yaml": "{ targets: { a: { module: a.mjs } }, scenarios: [{ id: s, prompt: q, gates: [equals: ok] }] }",
    "a.mjs": `const key = process.env.BOT_KEY; export default async () => { ${leak}; return "ok" }`,
  });
  const exit = await app.run(["run"], { env: { BOT_KEY: canary("module") } });
  expect(exit).toMatchObject({ code, stderr: expect.stringContaining("[redacted]") });
  expect(exit.stdout + exit.stderr).not.toContain("canary");
});
