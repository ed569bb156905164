// ESC, as far as a stack opens it: imports, which are merged in order, plain values and `fn::secret`.
import { randomUUID } from "node:crypto";
import { refusal } from "./server.js";

const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

function merge(base, over) {
  if (!isObject(base) || !isObject(over) || "fn::secret" in base || "fn::secret" in over) return over;
  return { ...base, ...Object.fromEntries(Object.entries(over).map(([key, it]) => [key, merge(base[key], it)])) };
}

/** The form in which ESC sends a value. */
function evaluate(value) {
  if (Array.isArray(value)) return { value: value.map(evaluate) };
  if (!isObject(value)) return { value };
  if ("fn::secret" in value) return { ...evaluate(value["fn::secret"]), secret: true };
  return { value: Object.fromEntries(Object.entries(value).map(([key, it]) => [key, evaluate(it)])) };
}

export function escRoutes(cloud) {
  const sessions = new Map();

  function open({ body: { imports = [], values = {} } }) {
    const unknown = imports.find((name) => !cloud.environments[name]);
    if (unknown) return refusal(400, "invalid environment", { diagnostics: [{ summary: `${unknown} not found` }] });
    const id = randomUUID();
    const merged = [...imports.map((name) => cloud.environments[name]), values].reduce(merge);
    sessions.set(id, { properties: evaluate(merged).value });
    return [200, { id }];
  }

  return [
    ["POST", "/api/esc/environments/{orgName}/yaml/open", open],
    ["GET", "/api/esc/environments/{orgName}/yaml/open/{openSessionID}", (it) => [200, sessions.get(it.openSessionID)]],
  ];
}
