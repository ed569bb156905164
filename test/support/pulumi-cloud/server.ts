// The HTTP side: routing, tokens, and the OpenAPI document in which `pulumi api` looks a path up.
import { once } from "node:events";
import { createServer, STATUS_CODES } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";

export const STACK = "/api/stacks/{orgName}/{projectName}/{stackName}";

/** An error as the service words it. */
export const refusal = (code, detail, more = {}) => [
  code,
  { code, message: `${STATUS_CODES[code]}: ${detail}`, ...more },
];

/**
 * A route is `[method, path, handler]`. The handler gets the path's parameters and `{ query, body, caller, lease }`, and
 * below STACK also the `stack`. It returns `[status, body]`.
 */
export async function serve(cloud, routes) {
  const table = routes.map(([method, path, handler]) => ({
    method,
    handler,
    ofStack: path.startsWith(STACK),
    pattern: new RegExp(`^${path.replace(/{(\w+)}/g, "(?<$1>[^/]+)")}$`),
  }));

  async function answer(request) {
    const { method, headers } = request;
    const { pathname: path, searchParams } = new URL(request.url, cloud.url);
    const [scheme, token] = (headers.authorization ?? "").split(" ");
    const bytes = await buffer(request);
    cloud.requests.push({ method, path, token });
    const intercepted = await cloud.intercept?.({ method, path, token });
    if (intercepted) return intercepted;
    if (path === "/api/openapi/pulumi-spec.json") return [200, openApi(routes)];

    const lease = scheme === "update-token" ? cloud.leases.get(token) : undefined;
    const caller = scheme === "token" ? cloud.tokens.get(token) : lease?.caller;
    if (!caller) return refusal(401, "No credentials provided or are invalid.");
    const route = table.find((it) => it.method === method && it.pattern.test(path));
    if (!route) return refusal(404, `the stand-in has no ${method} ${path}`);

    const params = { ...route.pattern.exec(path).groups };
    if (caller.needsSaml && params.orgName) {
      const errors = [{ resource: "organization", errorType: "saml_reauth_required", attribute: params.orgName }];
      return refusal(401, "SAML SSO reauthentication is required.", { errors });
    }
    const stack = route.ofStack && cloud.stack(`${params.orgName}/${params.projectName}/${params.stackName}`);
    // A stack that the caller may not see is answered like one that doesn't exist.
    if (route.ofStack && !(stack && caller.sees(stack.name)))
      return refusal(404, `Stack '${params.stackName}' not found`);

    const text = (headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes).toString();
    const body = text === "" ? undefined : path.startsWith("/api/esc/") ? parse(text) : JSON.parse(text);
    return route.handler({ ...params, query: Object.fromEntries(searchParams), body, caller, lease, stack });
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request).catch((error) => refusal(500, error.stack));
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

function openApi(routes) {
  const paths = {};
  for (const [index, [method, path]] of routes.entries()) {
    const responses = { 200: { description: "OK", content: { "application/json": {} } } };
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId: `Operation${index}`, responses } };
  }
  return { openapi: "3.0.3", info: { title: "Stand-in", version: "1" }, paths, components: { schemas: {} } };
}
