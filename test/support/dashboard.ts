import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { project } from "./cli.ts";

type Project = ReturnType<typeof project>;
type Headers = Record<string, string>;

/** For `expect.poll`, on a slow machine. */
export const PATIENT = { timeout: 60_000, interval: 100 };

const AGENT = `import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export default async ({ message, scenario, signal }) => {
  while (scenario === "s8" && existsSync("hold")) await sleep(20, null, { signal });
  if (scenario === "s7" && existsSync("down")) throw new Error("The warehouse is down.");
  const broken = existsSync("bug") && scenario <= "s5";
  const lookup = { name: "get_order", args: { id: scenario }, result: { state: "shipped" } };
  return { text: broken ? "Your parcel is lost." : \`**Shipped**: \${message}\`, tool_calls: [lookup, lookup] };
};`;

/**
 * Scenarios s1…s8, three trials each. A file changes how the agent behaves: `bug` fails s1…s5, `down` makes s7 an
 * error, and s8 waits for as long as `hold` exists.
 */
export function shop(files: Record<string, string> = {}): Project {
  const scenarios = [1, 2, 3, 4, 5, 6, 7, 8].map(
    (n) => `  - { id: s${n}, prompt: order ${n}, tags: [${n % 2 ? "odd" : "even"}] }`,
  );
  const suite = `targets: { bot: { module: agent.mjs } }
defaults: { repeat: 3, gates: [{ contains: Shipped }] }
scenarios:
${scenarios.join("\n")}
`;
  return project({ "agent.mjs": AGENT, "fairtrial.yaml": suite, ...files });
}

/** Starts `fairtrial serve` on a free port. It stops, and stops its runs, when the test ends. */
export async function serve(app: Project, env: Headers = {}, port = "0") {
  const { child, output, exited } = app.start(["serve", "--port", port], { env });
  const stop = (): typeof exited => {
    child.kill("SIGTERM");
    return exited;
  };
  onTestFinished(async () => void (await stop()));
  await expect.poll(() => output.stdout + output.stderr, PATIENT).toContain("Dashboard at");
  const [url] = /http:\S+/.exec(output.stdout);

  /** Not `fetch`, which will not send another Host. */
  function call(method: string, path: string, body?: unknown, headers: Headers = {}) {
    const content = method === "GET" ? {} : { "content-type": "application/json" };
    return new Promise((resolve, reject) => {
      const outgoing = request(url + path, { method, headers: { ...content, ...headers } }, async (reply) => {
        const said = await text(reply);
        const isJson = reply.headers["content-type"]?.includes("json");
        resolve({ status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(said) : said });
      });
      outgoing.on("error", reject).end(body === undefined ? undefined : JSON.stringify(body));
    });
  }

  async function get(path: string) {
    const { status, body } = await call("GET", `/api${path}`);
    if (status !== 200) throw new Error(`${path} answered ${status}: ${body.error}`);
    return body;
  }

  return { url, output, call, get, stop };
}
