// Classic Che's workspace API, with the paging, permissions and state rules of Che 7's WorkspaceService.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { decodeJwt, UnsecuredJWT } from "jose";

export interface CheWorkspace {
  id: string;
  /** The owner's name. */
  namespace: string;
  status: string;
  sharedWith?: string;
  attributes?: object;
  /** Milliseconds that a stop takes. */
  stopsIn?: number;
}

type Answer = [status: number, body?: unknown, headers?: Record<string, string>];

/** This Che doesn't verify a token's signature. `admin` and `operator` may do anything. */
export const cheToken = (user: string): string => new UnsecuredJWT({ preferred_username: user }).encode();

const error = (status: number, message: string): Answer => [status, { message }];

export async function startChe() {
  const workspaces = new Map<string, CheWorkspace>();
  const dto = (it: CheWorkspace) => ({ ...it, devfile: { metadata: { name: `name-of-${it.id}` } } });

  function page(holder: unknown, url: URL): Answer {
    const all = [...workspaces.values()].filter((it) => it.namespace === holder || it.sharedWith === holder);
    const skip = Number(url.searchParams.get("skipCount") ?? 0);
    const size = Math.min(Number(url.searchParams.get("maxItems") ?? 30), che.largestPage);
    const starts = {
      first: 0,
      last: Math.max(0, Math.ceil(all.length / size) - 1) * size,
      ...(skip % size === 0 && skip + size < all.length && { next: skip + size }),
    };
    const links = Object.entries(starts).map(
      ([rel, start]) => `<${che.url}/workspace?skipCount=${start}&maxItems=${size}>; rel="${rel}"`,
    );
    return [200, all.slice(skip, skip + size).map(dto), che.links ? { link: links.join(", ") } : {}];
  }

  function route({ method, url: path = "", headers }: IncomingMessage): Answer {
    const url = new URL(path, che.url);
    const holder = decodeJwt(headers.authorization?.slice("Bearer ".length) ?? "").preferred_username;
    const may = (owner?: string) => [owner, "admin", "operator"].includes(String(holder));
    const [, api, collection, id, rest] = url.pathname.split("/").map(decodeURIComponent);
    if (api !== "api" || collection !== "workspace") return [404];
    if (id === undefined) return page(holder, url);
    if (id === "namespace") {
      const owned = [...workspaces.values()].filter((it) => it.namespace === rest);
      return may(rest) ? [200, owned.map(dto)] : error(403, "not this account's member");
    }
    const found = workspaces.get(id);
    if (!found) return error(404, `no workspace ${id}`);
    if (!may(found.namespace) && found.sharedWith !== holder) return error(403, "no permission");
    if (method === "GET") return [200, dto(found)];
    if (rest === "runtime") {
      if (!["RUNNING", "STARTING"].includes(found.status)) return error(409, `it is ${found.status}`);
      found.status = "STOPPING";
      setTimeout(() => (found.status = "STOPPED"), found.stopsIn ?? 20).unref();
      return [204];
    }
    if (found.status !== "STOPPED") return error(409, "it has a runtime");
    workspaces.delete(id);
    return [204];
  }

  const server = createServer(async (request, response) => {
    const [status, body, headers] = (await che.intercept?.(request)) || route(request);
    response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const che = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/api`,
    workspaces,
    largestPage: 30,
    links: true,
    /** May wait, or answer in Che's place. */
    intercept: undefined as ((request: IncomingMessage) => Promise<Answer | void> | Answer | void) | undefined,
    /** Makes workspaces, and gives their ids. */
    add(owner: string, count = 1, more: Partial<CheWorkspace> = {}): string[] {
      const ids = Array.from({ length: count }, () => `workspacez${randomBytes(8).toString("hex").slice(1)}`);
      for (const id of ids) workspaces.set(id, { id, namespace: owner, status: "STOPPED", ...more });
      return ids;
    },
    idsOf: (owner: string) => [...workspaces.values()].filter((it) => it.namespace === owner).map(({ id }) => id),
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
  return che;
}
