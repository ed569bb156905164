/**
 * Explains a request that failed because a webhook doesn't answer, as happens when an operator is removed before its
 * webhook. The webhook may guard the whole cluster, so the controller names the command and doesn't run it.
 */
import type { Blocker } from "../core/errors.js";
import { findKind, groupOf, resourceOf, type Cluster } from "../kubernetes/client/discovery.js";
import { WEBHOOK_CONFIGURATIONS } from "../kubernetes/objects/kinds.js";
import { list, type Manifest } from "../kubernetes/objects/objects.js";

interface Configuration extends Manifest {
  readonly webhooks?: readonly { readonly name: string }[];
}

/** The API server names the webhook in its message alone. */
const ADMISSION_FAILURE = /failed calling webhook "([^"]+)"/;
const CONVERSION_FAILURE = /conversion webhook for (\S+), Kind=(\w+) failed/;

async function admissionRemoval({ client }: Cluster, webhook: string): Promise<string | undefined> {
  for (const kind of WEBHOOK_CONFIGURATIONS) {
    const [found] = await list(client, kind, { whole: true }, (it: Configuration) =>
      it.webhooks?.some(({ name }) => name === webhook) ? it : undefined,
    );
    if (!found) continue;
    const configuration = `${kind.name.toLowerCase()} ${found.metadata.name}`;
    if (found.webhooks?.length === 1) return `kubectl delete ${configuration}`;
    return `kubectl patch ${configuration} -p '${JSON.stringify({ webhooks: [{ name: webhook, $patch: "delete" }] })}'`;
  }
  return undefined;
}

function conversionRemoval(cluster: Cluster, apiVersion: string, name: string): string | undefined {
  const kind = findKind(cluster, groupOf(apiVersion), name);
  const change = JSON.stringify({ spec: { conversion: { strategy: "None", webhook: null } } });
  return kind && `kubectl patch crd ${resourceOf(kind)} --type=merge -p '${change}'`;
}

/** Undefined unless a failed call to a webhook caused the blocker. */
export async function webhookBlockerOf(cluster: Cluster, { object, cause }: Blocker): Promise<Blocker | undefined> {
  const [, webhook] = ADMISSION_FAILURE.exec(cause) ?? [];
  const [, apiVersion, kind = ""] = CONVERSION_FAILURE.exec(cause) ?? [];
  if (!webhook && !apiVersion) return undefined;
  const command = webhook
    ? await admissionRemoval(cluster, webhook).catch(() => cluster.client.signal.throwIfAborted())
    : conversionRemoval(cluster, apiVersion!, kind);
  const how = command
    ? `with \`${command}\``
    : "from its configuration; see `kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations`";
  const next = `Bring back the operator that serves the webhook. If it is gone for good, remove the webhook ${how}.`;
  return { code: "policy-webhook", object, cause, next };
}
