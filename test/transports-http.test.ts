import { createHmac } from "node:crypto";
import { describe, expect, test } from "vitest";
import { project } from "./support/cli.ts";
import { fault, http, serve, startTarget } from "./support/targets.ts";

describe("an HTTP request", () => {
  test("keeps values inside their place in the URL and the body", async () => {
    const message = 'a/b?c=d&e#f "g"\n世';
    const settings = {
      url: "/{{ message }}?q={{ row.q }}",
      method: "PUT",
      body: { n: "{{ trial }}", t: "{{ message }}" },
    };
    const { ask, requests } = await http(settings, () => "ok");
    await ask(message, { vars: { row: { q: "x&y=1" } } });
    expect(requests).toMatchObject([
      {
        method: "PUT",
        url: `/${encodeURIComponent(message)}?q=x%26y%3D1`,
        headers: { "content-type": "application/json" },
        body: { n: 1, t: message },
      },
    ]);
  });

  test("may take its address from the matrix", async () => {
    const { url } = await serve(({ url }) => url);
    const target = await startTarget({ http: { url: "{{ host }}/chat" } }, { vars: { host: url } });
    expect((await target.ask("hi")).text).toBe("/chat");
  });

  test("is not sent when a value would start a new header", async () => {
    const { ask, requests } = await http({ headers: { "x-note": "{{ message }}" } }, () => "ok");
    await expect(ask("a\r\nx-admin: 1")).rejects.toMatchObject(fault("permanent", "x-note"));
    expect(requests).toEqual([]);
  });

  test.each([
    ["{{ message }}", "text/plain; charset=utf-8", 'say "hi"'],
    ['{"text": {{ message | tojson }}}', "application/json", { text: 'say "hi"' }],
  ])("sends the string body %s as it is", async (body, type, sent) => {
    const { ask, requests } = await http({ body }, () => "ok");
    await ask('say "hi"');
    expect(requests).toMatchObject([{ body: sent, headers: { "content-type": type } }]);
  });

  test.each([
    [{ t: "{{ message }}", s: "{{ session_id }}" }, ["<system>\nBe brief.\n</system>\n\none", "two"]],
    [{ t: "{{ message }}" }, ["one", "two"].map((text) => `<system>\nBe brief.\n</system>\n\n${text}`)],
    [{ t: "{{ message }}", s: "{{ system }}" }, ["one", "two"]],
  ])("tells the system prompt as often as the agent needs it: %j", async (body, sent) => {
    const { open, requests } = await http({ body }, () => "ok");
    const session = await open();
    session.inject("Be brief.");
    await session.send("one");
    await session.send("two");
    expect(requests.map((request) => request.body.t)).toEqual(sent);
  });

  test("with attachments that would be dropped is a fault", async () => {
    const session = await (await http({}, () => "ok")).open();
    await expect(session.send("hi", { attachments: [{ path: "/a.txt", name: "a.txt" }] })).rejects.toMatchObject(
      fault("permanent", "upload"),
    );
  });
});

describe("HTTP credentials", () => {
  test.each([
    [{ bearer: "abc" }, { authorization: "Bearer abc" }],
    [{ header: { name: "X-Key", value: "abc" } }, { "x-key": "abc" }],
    [{ basic: { username: "me", password: "{{é" } }, { authorization: "Basic bWU6e3vDqQ==" }],
  ])("%j", async (auth, headers) => {
    const { ask, requests } = await http({ auth }, () => "ok");
    await ask("hi");
    expect(requests).toMatchObject([{ headers }]);
  });

  test("a token is signed for the trial's user", async () => {
    const jwt = { secret: "signing-key", claims: { email: "{{ user_id }}@example.com" } };
    const { ask, requests } = await http({ auth: { jwt } }, () => "ok");
    await ask("hi");
    const [header, payload, signature] = requests[0].headers.authorization.slice("Bearer ".length).split(".");
    const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
    expect(signature).toBe(createHmac("sha256", jwt.secret).update(`${header}.${payload}`).digest("base64url"));
    expect(claims).toMatchObject({ sub: "user-1", email: "user-1@example.com", exp: claims.iat + 7200 });
  });

  test.each([{ jwt: { secret: "signing-key" } }, { basic: { username: "me", password: "canary-1234567890" } }])(
    "what is made from a secret is blanked when a server echoes it: %j",
    async (auth) => {
      const { ask } = await http({ auth }, ({ headers }, response) =>
        response.writeHead(401).end(headers.authorization),
      );
      await expect(ask("hi")).rejects.toMatchObject({
        nature: "fatal",
        message: expect.stringMatching(/ \[redacted]$/),
      });
    },
  );
});

describe("an HTTP session", () => {
  const settings = {
    url: "/sessions/{{ session_id }}/chat",
    headers: { "x-token": "{{ session_token }}" },
    body: { text: "{{ message }}", files: "{{ file_ids }}" },
    health: { url: "/health" },
    register: { url: "/users", body: { id: "{{ user_id }}" } },
    session: {
      create: { url: "/sessions", id: "$.id", token: "$.token" },
      close: { url: "/sessions/{{ session_id }}" },
    },
    upload: { url: "/files" },
    reply: "$.id",
  };
  const ok = () => ({ id: "s 9", token: "t" });
  const failing = (method, path) => (request, response) =>
    request.method === method && request.url === path ? response.writeHead(503).end("down") : ok();

  test("is checked, registered once a trial, created, used and closed", async () => {
    const { open, ask, requests } = await http(settings, ok);
    const session = await open();
    await session.send("hi", { attachments: [{ path: project({ data: "é,b" }).path("data"), name: "a.csv" }] });
    await session.close();
    await ask("again");
    expect(requests.map(({ method, url }) => `${method} ${url}`)).toEqual([
      ...["GET /health", "POST /users", "POST /sessions", "POST /files"],
      ...["POST /sessions/s%209/chat", "DELETE /sessions/s%209"],
      ...["GET /health", "POST /sessions", "POST /sessions/s%209/chat", "DELETE /sessions/s%209"],
    ]);
    const { bytes, headers } = requests[3];
    const file = (await new Response(bytes, { headers }).formData()).get("file");
    expect([file.name, file.type, await file.text()]).toEqual(["a.csv", "text/csv", "é,b"]);
    expect(requests[4]).toMatchObject({ headers: { "x-token": "t" }, body: { files: ["s 9"] } });
    expect(requests[8].body.files).toEqual([]);
  });

  test("is closed after its trial has been aborted", async () => {
    const { open, requests } = await http(settings, ok);
    const session = await open();
    session.abort(new Error("timed out"));
    await session.close();
    expect(requests.at(-1).method).toBe("DELETE");
  });

  test("names the step that failed", async () => {
    const { ask } = await http(settings, failing("GET", "/health"));
    await expect(ask("hi")).rejects.toMatchObject(fault("transient", "the health check failed: HTTP 503: down"));
  });

  test("may ignore a failure to close", async () => {
    const closing = (ignore_errors) => ({ session: { close: { url: "/end", ignore_errors } }, reply: "$.id" });
    await expect((await http(closing(false), failing("DELETE", "/end"))).ask("hi")).rejects.toThrow("session.close");
    expect((await (await http(closing(true), failing("DELETE", "/end"))).ask("hi")).text).toBe("s 9");
  });
});

describe("an HTTP reply", () => {
  const body = { parts: [{ type: "text", text: "a" }, { type: "step" }, { type: "text", text: "b" }], none: null };

  test.each([
    ["$.parts[0].text", "a"],
    ['$.parts[?(@.type=="text")].text', "a\nb"],
    ["$.parts[1]", '{"type":"step"}'],
    [undefined, JSON.stringify(body)],
  ])("is read at %s, and kept whole as the raw exchange", async (reply, text) => {
    expect(await (await http({ reply }, () => body)).ask("hi")).toMatchObject({ text, raw: body });
  });

  test.each(["$.answer", "$.none"])("with nothing at %s is a fault that shows the body", async (reply) => {
    await expect((await http({ reply }, () => body)).ask("hi")).rejects.toMatchObject(fault("permanent", '{"parts"'));
  });

  test.each([
    { prompt_tokens: 1000, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 900 } },
    { input_tokens: 100, cache_read_input_tokens: 900, output_tokens: 100 },
    { inputTokens: 1000, cachedInputTokens: 900, outputTokens: 100 },
  ])("may count its tokens as %j", async (usage) => {
    const { events } = await (await http({ reply: "$.t", usage: "$.usage" }, () => ({ t: "ok", usage }))).ask("hi");
    expect(events).toMatchObject([{ input_tokens: 1000, cached_tokens: 900, output_tokens: 100, cost_usd: null }]);
  });
});
