import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { Registry } from "prom-client";
import { messageOf, UnwindError } from "../core/errors.js";

/** Serves `/healthz`, `/readyz` and `/metrics`. `whyUnready` returns undefined while this replica is ready. */
export async function serveHealth(
  address: { readonly host: string; readonly port: number },
  registry: Registry,
  whyUnready: () => string | undefined,
): Promise<Server> {
  const server = createServer((request, response) => {
    const answer = (status: number, text: string, type = "text/plain; charset=utf-8"): void =>
      void response.writeHead(status, { "content-type": type }).end(text);
    const path = request.url?.split("?")[0];
    if (path === "/healthz") answer(200, "ok\n");
    else if (path === "/readyz") answer(whyUnready() ? 503 : 200, `${whyUnready() ?? "ok"}\n`);
    else if (path === "/metrics") void registry.metrics().then((text) => answer(200, text, registry.contentType));
    else answer(404, "There are /healthz, /readyz and /metrics.\n");
  });
  try {
    await once(server.listen(address), "listening");
    return server;
  } catch (error) {
    const next = "Choose another --host or --port.";
    throw new UnwindError({ code: "controller-unready", object: "the health endpoint", cause: messageOf(error), next });
  }
}
