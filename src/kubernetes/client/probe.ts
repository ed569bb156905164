/** Asks whether a cluster answers, and accepts us. */
import { messageOf, UnwindError } from "../../core/errors.js";
import { ApiError, Client, Connection, hasStatus } from "./client.js";
import { CredentialsError } from "./credentials.js";
import { discover, type Cluster, type Discovery } from "./discovery.js";

export type Probe =
  | ({ readonly status: "alive" } & Discovery)
  | { readonly status: "dead"; readonly reason: string }
  | {
      readonly status: "refused";
      readonly code: "kubernetes-credentials" | "kubernetes-certificate" | "kubernetes-not-api";
      readonly reason: string;
    };

const SILENCE = /^(ECONN(REFUSED|RESET)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN)|EPIPE)$/;

export async function probe(client: Client): Promise<Probe> {
  try {
    return { status: "alive", ...(await discover(client)) };
  } catch (error) {
    client.signal.throwIfAborted();
    const code = (error as NodeJS.ErrnoException).code ?? "";
    const reason = messageOf(error) || code;
    if (SILENCE.test(code) || hasStatus(error, 502, 503, 504)) return { status: "dead", reason };
    if (error instanceof CredentialsError) {
      // Credentials often go with their cluster, so their lack says nothing until the server has been tried.
      const bare = await probeAnonymously(client);
      return bare.status === "dead" ? bare : { status: "refused", code: "kubernetes-credentials", reason };
    }
    if (hasStatus(error, 401, 403) || /ALERT|OSSL/.test(code)) {
      return { status: "refused", code: "kubernetes-credentials", reason: `credentials rejected (${reason})` };
    }
    return error instanceof ApiError || !/CERT|SIGNATURE|ISSUER/.test(code)
      ? { status: "refused", code: "kubernetes-not-api", reason: `it doesn't answer as Kubernetes does (${reason})` }
      : { status: "refused", code: "kubernetes-certificate", reason: `its certificate is not trusted (${reason})` };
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
  throw new UnwindError({
    code: found.status === "dead" ? "kubernetes-unreachable" : found.code,
    object: client.server,
    cause: found.status === "dead" ? `it doesn't answer (${found.reason})` : found.reason,
    next: `Check that kubectl works with context "${client.connection.access.context}".`,
  });
}
