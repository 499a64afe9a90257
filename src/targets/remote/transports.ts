import { z } from "zod";
import type { Transport } from "../../core/target.ts";
import { evidenceOf, type Http, httpSchema, templatesOf, type Websocket, websocketSchema } from "./settings.ts";

export const httpTransport: Transport<{ http: Http }> = {
  schema: z.strictObject({ http: httpSchema }),
  reports: ({ http }) => evidenceOf(http),
  templates: ({ http }) => [templatesOf(http), http.health, http.register, http.session, http.upload],
  start: async ({ http }, setting) => (await import("./http.ts")).httpTarget(http, setting),
};

export const websocketTransport: Transport<{ websocket: Websocket }> = {
  schema: z.strictObject({ websocket: websocketSchema }),
  reports: ({ websocket }) => evidenceOf(websocket),
  templates: ({ websocket }) => [templatesOf(websocket), websocket.hello],
  start: async ({ websocket }, setting) => (await import("./websocket.ts")).websocketTarget(websocket, setting),
};
