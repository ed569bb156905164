import { HEADERS, PARAMETERS, ROUTE, STATUSES } from "./protocol.js";

const text = { type: "string" };
const object = (properties: Record<string, object>, optional: string[] = []): object => ({
  type: "object",
  properties,
  required: Object.keys(properties).filter((name) => !optional.includes(name)),
});
const listOf = (items: object): object => ({ type: "array", items });
const json = (schema: object): object => ({ "application/json": { schema } });

const workspace = { id: text, name: text, outcome: { enum: ["kept", "planned", "deleted", "failed"] } };
const entry = { volume: text, name: text, outcome: { enum: ["kept", "skipped", "planned", "removed", "failed"] } };

const REPLY = object({
  code: { enum: [0, 1] },
  message: { ...text, description: "Empty on success." },
  details: { ...text, description: "A line per entry, starting keeping, skipping, removing or should remove." },
  workspaces: listOf(object({ ...workspace, stopped: { type: "boolean" }, reason: text }, ["reason"])),
  entries: listOf(object({ ...entry, reason: text }, ["reason"])),
  warnings: listOf(text),
  blockers: listOf(object({ code: text, object: text, cause: text, next: text })),
});

export function openApi(version: string): object {
  const headers = Object.entries(HEADERS).map(([name, description]) => {
    return { name, description, in: "header", required: true, schema: text };
  });
  const parameters = Object.entries(PARAMETERS);
  const query = parameters.map(([name, { description, ...schema }]) => ({ name, description, in: "query", schema }));
  const properties = Object.fromEntries(
    parameters.map(([name, it]) => [name, { ...it, type: [...new Set([it.type, "string"])] }]),
  );
  const content = json({ $ref: "#/components/schemas/Reply" });
  const cleaning = {
    summary: "Clean a user's workspaces",
    security: [{ bearer: [] }],
    responses: Object.fromEntries(Object.entries(STATUSES).map(([at, description]) => [at, { description, content }])),
  };
  const plain = (description: string): object => ({
    get: { responses: { 200: { description, content: { "text/plain": { schema: text } } } } },
  });
  return {
    openapi: "3.1.0",
    info: { title: "unwind serve", version },
    paths: {
      [ROUTE]: {
        parameters: headers,
        get: { operationId: "cleanWorkspacesByQuery", ...cleaning, parameters: query },
        post: {
          operationId: "cleanWorkspaces",
          ...cleaning,
          requestBody: { required: true, content: json({ type: "object", properties, additionalProperties: false }) },
        },
      },
      [`${ROUTE}/help`]: plain("The protocol, as text."),
      "/healthz": plain("The service is up."),
      "/metrics": plain("Prometheus metrics."),
    },
    components: {
      schemas: { Reply: REPLY },
      securitySchemes: { bearer: { type: "http", scheme: "bearer", bearerFormat: "JWT" } },
    },
  };
}
