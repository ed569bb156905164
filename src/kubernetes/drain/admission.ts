/**
 * Asks beforehand whether admission control would deny a namespace's deletion, with one dry run of that request. The
 * objects in the namespace aren't asked about, as there may be thousands.
 */
import type { Blocker } from "../../core/errors.js";
import { ApiError, type Client } from "../client/client.js";
import { isCustom, WEBHOOK_CONFIGURATIONS } from "../objects/kinds.js";
import { describe, list, pathOf, type KubeObject, type Manifest, type Named } from "../objects/objects.js";
import { isRemovable, listRegistrations } from "./registrations.js";
import { ifAllowed, type DrainScope } from "./scope.js";

export interface Denial {
  readonly blocker: Blocker;
  /** Whether the denial comes from this object: a policy, its binding, or a webhook's configuration. */
  readonly comesFrom: (object: Named) => boolean;
}

/** The API server tells which admission plug-in refused only in its message. */
const BY_POLICY = /ValidatingAdmissionPolicy '[^']+'.* denied request/;
const BY_WEBHOOK = /admission webhook "([^"]+)" denied the request|failed calling webhook "([^"]+)"/;

/** The preview of the drain reports the same missing rights. */
const SILENT = { report: () => {} };

/**
 * Undefined if the delete would be accepted, if it fails for another reason, or if a drain removes the webhook first.
 * `goneFirst` are the namespaces that other drains delete before this one.
 */
export async function findDenial(
  client: Client,
  scope: DrainScope,
  namespace: KubeObject,
  goneFirst?: ReadonlySet<string>,
): Promise<Denial | undefined> {
  const message = namespace.terminating ? "" : await dryRunDelete(client, namespace);
  const [, denying, failing] = BY_WEBHOOK.exec(message) ?? [];
  const webhook = denying ?? failing;
  if (!webhook && !BY_POLICY.test(message)) return undefined;

  if (webhook) {
    const isRemoved = (await listRegistrations(client, SILENT)).some(
      (it) =>
        it.webhook === webhook &&
        (isRemovable(scope, it) || goneFirst?.has(it.service.namespace) || (failing && scope.clusterEnds)),
    );
    if (isRemoved) return undefined;
  }
  // Kyverno and Gatekeeper put the name of their own policy object into the message too.
  const names = new Set([
    ...(message.match(/[\w.-]*\w/g) ?? []),
    ...(webhook ? await configurationsOf(client, webhook) : []),
  ]);
  names.delete(namespace.name);
  const remedy = failing ? "Bring the webhook back or remove it" : "Do what it asks, or exempt the namespace from it";
  return {
    blocker: {
      code: "kubernetes-delete-denied",
      object: describe(namespace),
      cause: `a dry run of its deletion was refused: ${message.replace(/\s+/g, " ").trim()}`,
      next: `${remedy}, and run the command again. If the refusal ends once the namespace is drained, --force finalizers goes on.`,
      force: "finalizers",
    },
    comesFrom: ({ kind, namespace, name }) =>
      !namespace && names.has(name) && (isCustom(kind) || kind.group === "admissionregistration.k8s.io"),
  };
}

/** The server's refusal, or an empty string. The request has no body, as the server would then ignore the query. */
async function dryRunDelete(client: Client, object: KubeObject): Promise<string> {
  try {
    await client.request({ method: "DELETE", path: pathOf(object), query: { dryRun: "All" } });
    return "";
  } catch (error) {
    client.signal.throwIfAborted();
    return error instanceof ApiError ? error.message : "";
  }
}

async function configurationsOf(client: Client, webhook: string): Promise<string[]> {
  const nameIfHolding = ({ metadata, webhooks }: Manifest & { webhooks?: { name: string }[] }): string | undefined =>
    webhooks?.some(({ name }) => name === webhook) ? metadata.name : undefined;
  const lists = WEBHOOK_CONFIGURATIONS.map((kind) =>
    ifAllowed(list(client, kind, { whole: true }, nameIfHolding), SILENT),
  );
  return (await Promise.all(lists)).flatMap((it) => it ?? []);
}
