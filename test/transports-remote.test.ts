import { createHmac } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { project } from "./support/cli.ts";
import { SSE, serve, serveSocket, sse, startTarget } from "./support/targets.ts";

const fault = (nature, text) => ({ nature, message: expect.stringContaining(text) });

async function http(settings, handler, setting?) {
  const { url, requests } = await serve(handler);
  return { ...(await startTarget({ http: { ...settings, url: url + (settings.url ?? "") } }, setting)), requests };
}

const streaming = (settings, text) => http(settings, (_, response) => response.writeHead(200, SSE).end(text));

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

describe("a stream", () => {
  test.each([
    [
      "sse",
      '\ufeff: hi\r\ndata: {"d":\r\ndata: "héllo"}\r\n\r\ndata: {"d":" 世界 $5"}\r\n\r\ndata: {"d":"0K "}\r\n\r\n',
    ],
    ["ndjson", '{"d":"héllo"}\r\n\r\n{"d":" 世界 $5"}\n{"d":"0K "}'],
  ])("of %s decodes exactly, however it is split", async (stream, text) => {
    const bytes = Buffer.from(text);
    const { ask } = await http({ stream, reply: "$.d" }, async ({ body }, response) => {
      const cuts = [0, ...JSON.parse(body.message), bytes.length];
      for (let at = 1; at < cuts.length; at++) {
        response.write(bytes.subarray(cuts[at - 1], cuts[at]));
        await setImmediate();
      }
      response.end();
    });
    const everyByte = [...bytes.keys()];
    const decodes = async (cuts) => (await ask(JSON.stringify(cuts))).text === "héllo 世界 $50K ";
    await fc.assert(fc.asyncProperty(fc.subarray(everyByte), decodes), {
      seed: 1,
      numRuns: 20,
      examples: [[everyByte]],
    });
  });

  test("of plain text keeps what looks like JSON", async () => {
    const { ask } = await streaming({}, sse("1.0", '"a"', " null", "[DONE]"));
    expect((await ask("hi")).text).toBe('1.0"a" null');
  });

  test.each([
    [{ reply: "$.d", reply_in: { type: "token" } }, sse({ type: "thought", d: "Hmm" }, { type: "token", d: "Yes" })],
    [{ reply_in: "token" }, "event: thought\ndata: Hmm\n\nevent: token\ndata: Yes\n\n"],
  ])("may hold its text in only some events: %j", async (settings, text) => {
    expect((await (await streaming(settings, text)).ask("hi")).text).toBe("Yes");
  });

  test("of JSON events asks where their text is", async () => {
    await expect((await streaming({}, sse({ d: "So" }))).ask("hi")).rejects.toMatchObject(
      fault("permanent", "`reply`"),
    );
  });

  test("that stalls is a limit, and keeps what was said", async () => {
    const stall = (_, response) => void response.writeHead(200, SSE).write(sse({ d: "So" }));
    const session = await (await http({ reply: "$.d", idle_timeout_seconds: 1 }, stall)).open();
    await expect(session.send("hi")).rejects.toMatchObject(fault("limit", "stalled"));
    expect(session.events).toMatchObject([{ type: "message", text: "So" }]);
  });

  test.each([
    ["before its last event", { done: "end" }, sse({ d: "So" })],
    ["before OpenAI's finish reason", { reply: "$..content" }, sse({ choices: [{ delta: { content: "So" } }] })],
    ["before Anthropic's last event", {}, sse({ type: "message_start" }, { d: "So" })],
    ["while it says that it is not done", {}, sse({ d: "So", done: false })],
    ["inside an event", {}, `${sse({ d: "So" })}data: {"d":"rr`],
  ])("that ends %s is not graded", async (_, settings, text) => {
    const { ask } = await streaming({ reply: "$.d", ...settings }, text);
    await expect(ask("hi")).rejects.toMatchObject({ nature: "transient" });
  });

  test("that is not chunked needs an end signal, or the word that it has none", async () => {
    const closing = (settings, text) =>
      http({ reply: "$.d", ...settings }, (_, response) => {
        response.socket.end(`HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n${text}`);
      }).then(({ ask }) => ask("hi"));
    await expect(closing({}, sse({ d: "So" }))).rejects.toMatchObject(fault("transient", "no end signal"));
    expect((await closing({}, sse({ d: "So" }, "[DONE]"))).text).toBe("So");
    expect((await closing({}, sse({ d: "So", done: true }))).text).toBe("So");
    expect((await closing({ done_on: "close" }, sse({ d: "So" }))).text).toBe("So");
  });

  test("whose connection drops is not graded", async () => {
    const drop = (_, response) => void response.writeHead(200, SSE).write(sse({ d: "So" }), () => response.destroy());
    await expect((await http({ reply: "$.d" }, drop)).ask("hi")).rejects.toMatchObject(fault("transient", "cut off"));
  });

  test("ends at its last event, though the server keeps it open", async () => {
    const text = `${sse({ d: "ok" })}event: end\ndata: bye\n\n${sse({ d: "late" })}`;
    const { ask } = await http(
      { reply: "$.d", done: "end" },
      (_, response) => void response.writeHead(200, SSE).write(text),
    );
    expect(await ask("hi")).toMatchObject({ text: "ok", raw: [{ d: "ok" }] });
  });

  test.each([
    [{ type: "error", error: { type: "overloaded_error", message: "Overloaded" } }, fault("transient", "Overloaded")],
    [{ type: "error", errorText: "No such tool" }, fault("permanent", "No such tool")],
  ])("that holds %j is a fault", async (event, expected) => {
    const { ask } = await streaming({ reply: "$.d" }, sse({ d: "So" }, event, "[DONE]"));
    await expect(ask("hi")).rejects.toMatchObject(expected);
  });
});

const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const COUNTS = { prompt_tokens: 10, completion_tokens: 5 };
const CALL = { id: "c", type: "function", function: { name: "find", arguments: '{"q":"a"}' } };

const FORMATS = {
  openai: {
    request: {
      messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "hi" },
      ],
    },
    whole: { choices: [{ message: { role: "assistant", content: "$50K", tool_calls: [CALL] } }], usage: COUNTS },
    start: [
      chunk({ role: "assistant", content: "$5" }),
      chunk({ content: "0K" }),
      chunk({ tool_calls: [{ index: 0, id: "c", function: { name: "find", arguments: '{"q"' } }] }),
      chunk({ tool_calls: [{ index: 0, function: { arguments: ':"a"}' } }] }),
    ],
    end: [chunk({}, "tool_calls"), { choices: [], usage: COUNTS }, "[DONE]"],
  },
  anthropic: {
    request: { system: "Be brief.", messages: [{ role: "user", content: "hi" }] },
    whole: {
      content: [
        { type: "text", text: "$50K" },
        { type: "tool_use", id: "c", name: "find", input: { q: "a" } },
      ],
      usage: { input_tokens: 10, output_tokens: 5 },
    },
    start: [
      { type: "message_start", message: { usage: { input_tokens: 10, output_tokens: 1 } } },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      ...["$5", "0K"].map((text) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } })),
      { type: "content_block_start", index: 1, content_block: { type: "tool_use", id: "c", name: "find", input: {} } },
      ...['{"q"', ':"a"}'].map((partial_json) => ({ type: "content_block_delta", index: 1, delta: { partial_json } })),
    ],
    end: [{ type: "message_delta", usage: { input_tokens: null, output_tokens: 5 } }, { type: "message_stop" }],
  },
  "ai-sdk": {
    request: { messages: [{ role: "system" }, { role: "user", parts: [{ type: "text", text: "hi" }] }] },
    whole: {
      parts: [
        { type: "tool-find", toolCallId: "c", state: "input-available", input: { q: "a" } },
        { type: "text", text: "$50K" },
      ],
    },
    start: [
      { type: "reasoning-delta", id: "r", delta: "Hmm." },
      { type: "tool-input-start", toolCallId: "c", toolName: "find" },
      { type: "tool-input-available", toolCallId: "c", toolName: "find", input: { q: "a" } },
      ...["$5", "0K"].map((delta) => ({ type: "text-delta", id: "t", delta })),
    ],
    end: [{ type: "finish" }, "[DONE]"],
  },
};

describe.each(Object.entries(FORMATS))("format: %s", (format, { request, whole, start, end }) => {
  test.each(["whole", "streamed"])("is written and read, %s", async (way) => {
    const target = await (way === "whole"
      ? http({ format }, () => whole)
      : streaming({ format }, sse(...start, ...end)));
    const session = await target.open();
    session.inject("Be brief.");
    expect((await session.send("hi")).text).toBe("$50K");
    expect(target.requests[0].body).toMatchObject(request);
    expect(session.events).toMatchObject([
      { type: "tool_call", id: "c", name: "find", args: { q: "a" } },
      ...(target.reports.includes("usage") ? [{ type: "usage", input_tokens: 10, output_tokens: 5 }] : []),
    ]);
  });

  test("is incomplete without its last event", async () => {
    const { ask } = await streaming({ format }, sse(...start));
    await expect(ask("hi")).rejects.toMatchObject(fault("transient", "incomplete"));
  });

  test("refuses a body in another shape", async () => {
    const { ask } = await http({ format }, () => ({ answer: "hi" }));
    await expect(ask("hi")).rejects.toMatchObject(fault("permanent", '{"answer":"hi"}'));
  });
});

test("an AI SDK stream gives each tool call its result, also when ids are reused", async () => {
  const call = { type: "tool-input-available", toolCallId: "c", toolName: "find", input: {} };
  const failed = { type: "tool-output-error", toolCallId: "c", errorText: "down" };
  const answered = { type: "tool-output-available", toolCallId: "c", output: [1] };
  const { ask } = await streaming({ format: "ai-sdk" }, sse(call, failed, call, answered, { type: "finish" }));
  expect((await ask("hi")).events).toMatchObject([
    { name: "find" },
    { output: "down", error: true },
    { name: "find" },
    { output: [1], error: false },
  ]);
});

test("a stream may hold a tool call, usage and a fact in each of 150,000 events", async () => {
  const events = Array.from({ length: 150_000 }, (_, n) => ({
    choices: [{ delta: { tool_calls: [{ id: `c${n}`, function: { name: "f" } }] } }],
    u: { input_tokens: n },
  }));
  const text = `${events.map((event) => sse(event)).join("")}${sse("[DONE]")}`;
  const { ask } = await streaming({ format: "openai", usage: "$.u", facts: "$.u" }, text);
  const recorded = (await ask("hi")).events;
  expect(recorded).toHaveLength(150_002);
  expect(recorded.slice(-2)).toMatchObject([{ value: 149_999 }, { input_tokens: 149_999 }]);
});

describe("a WebSocket", () => {
  async function socket(settings, onMessage) {
    const { url, server } = await serveSocket(onMessage);
    return { ...(await startTarget({ websocket: { url, body: "{{ message }}", ...settings } })), server };
  }

  test("must say how a reply ends", async () => {
    await expect(socket({}, () => {})).rejects.toThrow("say how a reply ends");
  });

  test.each([
    [{ done: "END" }, (peer) => ["a ", "1.0", "END"].map((text) => peer.send(text))],
    [{ done_on: "close" }, (peer) => [peer.send("a "), peer.send("1.0"), peer.close()]],
    [{ done_on: "first_reply", reply: "$.t" }, (peer) => [peer.send('{"typing":true}'), peer.send('{"t":"a 1.0"}')]],
  ])("reads each turn until %j", async (settings, reply) => {
    const session = await (await socket(settings, (_, peer) => reply(peer))).open();
    expect([(await session.send("one")).text, (await session.send("two")).text]).toEqual(["a 1.0", "a 1.0"]);
  });

  test("signs in, says hello and waits until the server is ready", async () => {
    const settings = { auth: { bearer: "abc" }, hello: "{{ user_id }}", ready: { ok: true }, done_on: "first_reply" };
    const { ask, server } = await socket(settings, (text, peer) => peer.send(text === "user-1" ? '{"ok":true}' : text));
    const seen = [];
    server.on("connection", (peer, { headers }) => seen.push(headers.authorization) && peer.send("Welcome!"));
    expect((await ask("hi")).text).toBe("hi");
    expect(seen).toEqual(["Bearer abc"]);
  });

  test.each([
    [{ done: "END" }, (peer) => peer.close(), fault("transient", "incomplete")],
    [{ done_on: "close" }, (peer) => peer.close(1011), fault("transient", "1011")],
    [{ done: "END", idle_timeout_seconds: 1 }, () => {}, fault("limit", "stalled")],
  ])("does not grade half a reply: %j", async (settings, end, expected) => {
    const { ask } = await socket(settings, (_, peer) => peer.send("So", () => end(peer)));
    await expect(ask("hi")).rejects.toMatchObject(expected);
  });

  test("that is refused says why", async () => {
    const { url } = await serve((_, response) => response.writeHead(401).end("bad key"));
    const { ask } = await startTarget({ websocket: { url: url.replace("http", "ws"), done: "END" } });
    await expect(ask("hi")).rejects.toMatchObject(fault("fatal", "HTTP 401: bad key"));
  });
});
