import { basename } from "node:path";
import { z } from "zod";
import { Fault, messageOf, UsageError } from "../core/errors.ts";
import { fieldsOf } from "../core/fields.ts";
import { localFile } from "../core/files.ts";
import { decodeJson, isRecord } from "../core/json.ts";
import type { Transport } from "../core/target.ts";
import { count } from "../core/text.ts";
import { unlessAborted } from "../system/abort.ts";
import { MAX_REPLY_BYTES } from "../system/limits.ts";
import { importModule } from "../system/modules.ts";
import { faultOfThrown } from "../system/worker.ts";
import type { Agent, AgentRequest } from "./agent.ts";
import { ALL_EVIDENCE, readReturned } from "./reply.ts";
import { agentRequest } from "./turn.ts";

const isAgent = (value: unknown): value is Agent => typeof value === "function";

const schema = z.strictObject({
  module: z
    .union([localFile, z.custom<Agent>(isAgent)])
    .describe("A JavaScript or TypeScript file whose default export is the agent."),
});

export const moduleTransport: Transport<z.output<typeof schema>> = {
  schema,
  reports: () => ALL_EVIDENCE,
  templates: () => [],
  source: ({ module }) => (isAgent(module) ? undefined : module),
  async start({ module }, setting) {
    const agent = isAgent(module) ? module : await importAgent(module);
    const name = isAgent(module) ? "the target function" : basename(module);
    return {
      open: async (context) => ({
        async send(turn) {
          const value = await call(name, agent, { ...agentRequest(turn, context, setting), signal: context.signal });
          return readReturned(snapshot(name, value), { name, record: context.record, active: false });
        },
        async close() {},
      }),
      async stop() {},
    };
  },
};

async function importAgent(path: string): Promise<Agent> {
  const exports = await importModule(path);
  // TypeScript that was compiled to CommonJS holds its default export one level down.
  const agent = [exports.default, fieldsOf(exports.default).default].find(isAgent);
  if (agent) return agent;
  throw new UsageError(`${path} must default-export a function, as in: export default async ({ message }) => "…"`);
}

/** A function cannot be stopped from outside, so one that ignores its signal is left behind. */
async function call(name: string, agent: Agent, request: AgentRequest): Promise<unknown> {
  const { signal } = request;
  try {
    return await unlessAborted(signal, async () => {
      const value = await agent(request);
      return isStream(value) ? joined(name, value, signal) : value;
    });
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof Fault) throw error;
    const { status, statusCode } = fieldsOf(error);
    throw faultOfThrown(`${name} threw: ${messageOf(error)}`, status ?? statusCode, error);
  }
}

function isStream(value: unknown): value is AsyncIterable<unknown> {
  return isRecord(value) && Symbol.asyncIterator in value;
}

async function joined(name: string, pieces: AsyncIterable<unknown>, signal: AbortSignal): Promise<string> {
  let text = "";
  for await (const piece of pieces) {
    signal.throwIfAborted();
    if (typeof piece !== "string") throw new Fault("permanent", `${name} streamed something other than text`);
    text += piece;
    // It is refused as any other reply of that size is.
    if (text.length > MAX_REPLY_BYTES) break;
  }
  return text;
}

/** JSON writes these as `{}` or as numbers, which would pass every check for what must not be said. */
function refuseOpaque(value: unknown): void {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (typeof value === "object" && !["Object", "Array", "Null"].includes(kind)) {
    throw new Error(`it is ${value instanceof Error ? `an error, ${value}` : `of the type ${kind}`}`);
  }
}

function storable(key: string, item: unknown): unknown {
  if (item instanceof Promise) throw new Error(`"${key}" is a promise, so await it`);
  return item instanceof Error ? String(item) : item;
}

/** The value as it will be stored. The agent may go on changing its own objects in later trials. */
function snapshot(name: string, value: unknown): unknown {
  if (typeof value === "string") return bounded(name, value);
  try {
    refuseOpaque(value);
    // JSON would drop a `text` that is undefined, and the rest would then pass for data.
    const whole = isRecord(value) && "text" in value ? { ...value, text: value.text ?? null } : value;
    const json = JSON.stringify(whole, storable);
    return decodeJson(bounded(name, json ?? "null"));
  } catch (error) {
    if (error instanceof Fault) throw error;
    throw new Fault("permanent", `${name} returned something that is not JSON data: ${messageOf(error)}`);
  }
}

function bounded(name: string, text: string): string {
  if (Buffer.byteLength(text) <= MAX_REPLY_BYTES) return text;
  throw new Fault("limit", `${name} returned more than ${count(MAX_REPLY_BYTES, "byte")}`);
}
