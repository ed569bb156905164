import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type Server } from "node:https";
import type { ApiServerIdentity } from "../servers/kubernetes.js";
import { LOOPBACK } from "../servers/network.js";
import type { Pods } from "./pods.js";

/** The one route of a kubelet's own API that the lab has: the API server fetches a pod's log from it. */
export async function serveLogs(pods: Pods, { ca: cert, key }: ApiServerIdentity): Promise<Server> {
  const server = createServer({ cert, key }, (request, response) => {
    const [, route, namespace = "", name = ""] = (request.url ?? "").split("/");
    const local = route === "containerLogs" ? pods.find(namespace, name) : undefined;
    if (!local) return void response.writeHead(404).end("This pod runs nothing in the lab.");
    readFile(local.server.log).then(
      (log) => response.end(log),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, LOOPBACK).unref(), "listening");
  return server;
}
