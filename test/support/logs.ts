// A short log in each format, with a tool call and its result.
const usage = { input_tokens: 9, output_tokens: 2 };
const call = { type: "tool_use", id: "1", name: "Read", input: { path: "a" } };
const result = { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "x", is_error: false }] };
const said = { id: "m", role: "assistant", content: [{ type: "text", text: "Done." }, call], usage };
const item = (payload: object) => ({ type: "response_item", payload });

function span(spanId: string, attributes: Record<string, string>) {
  const listed = Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } }));
  const times = { startTimeUnixNano: spanId, endTimeUnixNano: "9" };
  return { traceId: "t", spanId, parentSpanId: "1", ...times, attributes: listed, status: { code: 1 } };
}

const spans = [
  span("1", {
    "gen_ai.usage.input_tokens": "9",
    "gen_ai.output.messages": JSON.stringify([{ role: "assistant", parts: [{ type: "text", content: "Done." }] }]),
  }),
  span("2", { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read" }),
];

export const LOGS: [format: string, records: object[]][] = [
  [
    "claude-code",
    [
      { type: "assistant", sessionId: "s", uuid: "1", message: said },
      { type: "user", sessionId: "s", uuid: "2", message: result },
    ],
  ],
  [
    "claude-code",
    [
      { type: "system", subtype: "init", session_id: "s", model: "m" },
      { type: "assistant", message: said },
      { type: "user", message: result },
      { type: "result", session_id: "s", result: "Done.", usage, modelUsage: { m: { inputTokens: 9 } } },
    ],
  ],
  [
    "codex",
    [
      item({ type: "function_call", call_id: "1", name: "shell", arguments: '{"command":["ls"]}' }),
      item({ type: "function_call_output", call_id: "1", output: "Exit code: 0\nOutput:\n" }),
      { type: "event_msg", payload: { type: "token_count", info: { total_token_usage: usage } } },
    ],
  ],
  [
    "codex",
    [
      { type: "thread.started", thread_id: "t" },
      { type: "item.completed", item: { id: "1", type: "command_execution", command: "ls", exit_code: 0 } },
      { type: "item.completed", item: { id: "2", type: "file_change", changes: [{ path: "a" }] } },
      { type: "turn.completed", usage },
    ],
  ],
  [
    "atif",
    [
      {
        schema_version: "ATIF-v1.6",
        steps: [
          {
            source: "agent",
            message: "Done.",
            tool_calls: [{ tool_call_id: "1", function_name: "run", arguments: {} }],
            observation: { results: [{ content: "x" }] },
            metrics: { prompt_tokens: 9, completion_tokens: 2 },
          },
        ],
      },
    ],
  ],
  ["otlp", [{ resourceSpans: [{ scopeSpans: [{ spans }] }] }]],
  [
    "inspect",
    [
      {
        version: 2,
        eval: {},
        samples: [
          {
            id: 1,
            messages: [
              { role: "assistant", content: "attachment://h", tool_calls: [{ id: "1", function: "bash" }] },
              { role: "tool", tool_call_id: "1", content: "x" },
            ],
            events: [{ event: "model", output: { usage } }],
            attachments: { h: "Done." },
          },
        ],
      },
    ],
  ],
  [
    "transcript",
    [
      {
        events: [
          { type: "tool_call", id: "1", name: "read", args: {} },
          { type: "tool_result", id: "1", output: "x", error: false },
          { type: "usage", source: "agent", ...usage, cached_tokens: 1, cost_usd: 0.1 },
          { type: "message", role: "assistant", text: "Done." },
        ],
      },
    ],
  ],
  ["messages", [{ messages: [{ role: "user", content: "Why?" }, said, result] }]],
];
