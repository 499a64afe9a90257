import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export interface MockRequest {
  /** Counts from 0. */
  index: number;
  path: string;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests read whichever fields they sent
  body: any;
  /** The text of the last message. */
  prompt: string;
  /** The text of every message, the system prompt included. */
  text: string;
}

interface MockCompletion {
  text?: string;
  toolCalls?: { name: string; args: unknown }[];
  /** `input` includes `cached`. Null leaves usage out. The default is 10 in and 5 out. */
  usage?: { input: number; output: number; cached?: number } | null;
  finish?: "stop" | "length" | "content_filter";
  refusal?: string;
}

export type MockReply =
  | string
  | MockCompletion
  | { status: number; headers?: Record<string, string>; body?: unknown }
  | { stall: true }
  | { cut: true };

export interface MockModel {
  /** Use it as `base_url`, for `openai/…` or `anthropic/…`. */
  url: string;
  requests: MockRequest[];
  close(): Promise<void>;
}

/** A loopback server that speaks Chat Completions and Anthropic Messages. */
export async function startMockModel(
  handler: (request: MockRequest) => MockReply | Promise<MockReply>,
): Promise<MockModel> {
  const requests: MockRequest[] = [];
  const server = createServer(async (incoming, response) => {
    try {
      const body = JSON.parse(Buffer.concat(await incoming.toArray()).toString());
      const texts = [body.system, ...body.messages.map((message) => message.content)].filter(Boolean).map(textOf);
      const { url: path = "", headers } = incoming;
      const request = { index: requests.length, path, headers, body, prompt: texts.at(-1), text: texts.join("\n") };
      requests.push(request);
      respond(response, request, await handler(request));
    } catch (error) {
      response.writeHead(400).end(`The mock model failed: ${error}`);
    }
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

function textOf(content) {
  return typeof content === "string" ? content : content.map((part) => part.text ?? part.content ?? "").join("\n");
}

function respond(response: ServerResponse, request: MockRequest, given: MockReply) {
  const reply = typeof given === "string" ? { text: given } : given;
  const json = { "content-type": "application/json" };
  if ("stall" in reply) return;
  if ("cut" in reply) {
    response.writeHead(200, json).write('{"choices":[', () => response.destroy());
  } else if ("status" in reply) {
    const body = typeof reply.body === "string" ? reply.body : JSON.stringify(reply.body);
    response.writeHead(reply.status, { ...json, ...reply.headers }).end(body);
  } else {
    const write = /\/messages(\?|$)/.test(request.path) ? anthropicMessage : chatCompletion;
    response.writeHead(200, json).end(JSON.stringify(write(reply, request)));
  }
}

const USAGE = { input: 10, output: 5 };

function chatCompletion({ text, toolCalls, usage = USAGE, finish, refusal }: MockCompletion, request: MockRequest) {
  const tool_calls = toolCalls?.map(({ name, args }, n) => ({
    id: `call_${request.index}_${n}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: text ?? null, refusal, tool_calls };
  return {
    object: "chat.completion",
    model: request.body.model,
    choices: [{ index: 0, message, finish_reason: finish ?? (toolCalls ? "tool_calls" : "stop") }],
    ...(usage && {
      usage: {
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        total_tokens: usage.input + usage.output,
        prompt_tokens_details: { cached_tokens: usage.cached ?? 0 },
      },
    }),
  };
}

function anthropicMessage({ text, toolCalls, usage = USAGE, finish, refusal }: MockCompletion, request: MockRequest) {
  const said = refusal ?? text;
  const uses = (toolCalls ?? []).map(({ name, args }, n) => ({
    type: "tool_use",
    id: `toolu_${request.index}_${n}`,
    name,
    input: args,
  }));
  const stops = { stop: toolCalls ? "tool_use" : "end_turn", length: "max_tokens", content_filter: "refusal" };
  return {
    type: "message",
    role: "assistant",
    model: request.body.model,
    content: [...(said ? [{ type: "text", text: said }] : []), ...uses],
    stop_reason: refusal ? "refusal" : stops[finish ?? "stop"],
    ...(usage && {
      usage: {
        input_tokens: usage.input - (usage.cached ?? 0),
        cache_read_input_tokens: usage.cached ?? 0,
        output_tokens: usage.output,
      },
    }),
  };
}
