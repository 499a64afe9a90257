import { describe, expect, test } from "vitest";
import { fault, serve, serveSocket, startTarget } from "./support/targets.ts";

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
