import type { Transport } from "../core/target.ts";
import { commandTransport } from "./command.ts";
import { moduleTransport } from "./module.ts";
import { pythonTransport } from "./python.ts";
import { httpTransport, websocketTransport } from "./remote/transports.ts";
import { tracesTransport } from "./traces.ts";

/** Every way to reach an agent, by the key that picks it in a target entry. */
export const TRANSPORTS: Readonly<Record<string, Transport<unknown>>> = {
  module: moduleTransport,
  command: commandTransport,
  python: pythonTransport,
  traces: tracesTransport,
  http: httpTransport,
  websocket: websocketTransport,
};
