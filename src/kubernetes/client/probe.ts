/** Asks whether a cluster answers, and accepts us. */
import { UnwindError } from "../../core/errors.js";
import { describeFailure, failureKindOf, isGatewayStatus, proxyRefusal } from "../../system/http/failures.js";
import { ApiError, Client, Connection, hasStatus } from "./client.js";
import { CredentialsError } from "./credentials.js";
import { discover, type Cluster, type Discovery } from "./discovery.js";

/** `unchecked`: our client didn't get through, but Pulumi's may. */
export type Probe =
  | ({ readonly status: "alive" } & Discovery)
  | { readonly status: "dead" | "unchecked"; readonly reason: string }
  | {
      readonly status: "refused";
      readonly code: "kubernetes-credentials" | "kubernetes-certificate" | "kubernetes-not-api" | "proxy-failed";
      readonly reason: string;
      /** Present where another kubeconfig or login is not the way on. */
      readonly next?: string;
    };

export async function probe(client: Client): Promise<Probe> {
  try {
    return { status: "alive", ...(await discover(client)) };
  } catch (error) {
    client.signal.throwIfAborted();
    if (!(error instanceof CredentialsError)) return explainFailure(error, client.connection.access.cluster.proxyUrl);
    // Credentials often go with their cluster, so their lack says nothing until the server has been tried.
    const anonymous = await probeAnonymously(client);
    if (anonymous.status === "dead" || ("code" in anonymous && anonymous.code === "proxy-failed")) return anonymous;
    return { status: "refused", code: "kubernetes-credentials", reason: error.message };
  }
}

function explainFailure(error: unknown, proxyUrl: string | undefined): Probe {
  const reason = describeFailure(error);
  const rejected: Probe = {
    status: "refused",
    code: "kubernetes-credentials",
    reason: `credentials rejected (${reason})`,
  };
  const notKubernetes: Probe = {
    status: "refused",
    code: "kubernetes-not-api",
    reason: `it doesn't answer as Kubernetes does (${reason})`,
  };
  if (error instanceof ApiError) {
    if (isGatewayStatus(error.status)) return { status: "dead", reason };
    // Go follows redirects, and only these two keep a DELETE a DELETE.
    if ([307, 308].includes(error.status)) return { status: "unchecked", reason: `it redirects (${reason})` };
    return hasStatus(error, 401, 403) ? rejected : notKubernetes;
  }
  switch (failureKindOf(error)) {
    case "unreachable":
      return { status: "dead", reason };
    case "proxy": {
      const next = proxyUrl
        ? "Start the proxy that the kubeconfig's proxy-url names, or use a kubeconfig with one that works; then run again."
        : proxyRefusal(reason).next;
      return { status: "refused", code: "proxy-failed", reason, next };
    }
    case "server-certificate":
      return {
        status: "refused",
        code: "kubernetes-certificate",
        reason: `its certificate is not trusted (${reason})`,
      };
    case "client-certificate":
      return rejected;
    case "wrong-protocol":
      return notKubernetes;
    case "inconclusive":
      return { status: "unchecked", reason };
  }
}

function probeAnonymously({ connection: { access }, signal }: Client): Promise<Probe> {
  const cluster = { ...access.cluster, caFile: undefined };
  return probe(new Client(new Connection({ ...access, cluster, user: { name: "anonymous" } }), signal));
}

/** The cluster, or else an `UnwindError` that says why not. */
export async function connect(client: Client): Promise<Cluster> {
  const found = await probe(client);
  if (found.status === "alive") return { client, kinds: found.kinds, unavailable: found.unavailable };
  const object = client.server;
  const next = `Check that kubectl works with context "${client.connection.access.context}".`;
  if (found.status === "refused") {
    throw new UnwindError({ code: found.code, object, cause: found.reason, next: found.next ?? next });
  }
  const cause = `${found.status === "dead" ? "it doesn't answer" : "no connection could be made"} (${found.reason})`;
  throw new UnwindError({ code: "kubernetes-unreachable", object, cause, next });
}
