/** Takes all of the controller's finalizers off, for when it is uninstalled. */
import { UnwindError } from "../core/errors.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import { DEPLOYMENT } from "../kubernetes/objects/kinds.js";
import { awaitLease, type HeldLease, type LeaseOptions } from "../kubernetes/objects/lease.js";
import { list, pathOf, type KubeObject } from "../kubernetes/objects/objects.js";
import { connect } from "../kubernetes/client/probe.js";
import { setPolicyFinalizer, setFinalizer } from "./finalizers.js";
import { policyBlockerOf } from "./blockers.js";
import { StatusWriter } from "./status-writer.js";
import { finalizerFor, POLICY, type Policy } from "./names.js";
import { findTrigger } from "./references.js";
import { readRemote } from "./remote-kubeconfig.js";
import type { ControllerInfo } from "./context.js";

const unfinished = (object: string, cause: string): UnwindError =>
  new UnwindError({
    code: "policy-unfinished",
    object,
    cause,
    next: "Nothing was released. Let it finish, or give it up, and try again.",
  });

export async function releaseAll(
  homeClient: Client,
  controller: ControllerInfo,
  lease: LeaseOptions,
  deployment?: string,
): Promise<void> {
  await planReleases(homeClient, controller);
  // A running controller would put the finalizers back.
  const restore =
    deployment === undefined ? undefined : await scaleToZero(homeClient, controller.namespace, deployment);
  let held: HeldLease | undefined;
  try {
    held = await takeOver(homeClient, lease);
    for (const release of await planReleases(homeClient, controller)) await release();
  } catch (error) {
    await restore?.();
    throw error;
  } finally {
    await held?.release();
  }
}

/** Throws if any policy can't be released. Otherwise resolves to one function a policy, which releases it. */
async function planReleases(homeClient: Client, { namespace, log }: ControllerInfo): Promise<(() => Promise<void>)[]> {
  const local = await connect(homeClient);
  async function planRelease(policy: Policy): Promise<() => Promise<void>> {
    const { metadata, spec, status } = policy;
    const object = `${POLICY.name} ${metadata.name}`;
    let cluster = local;
    let trigger: KubeObject | undefined;
    try {
      if (status?.triggerUID && spec.kubeconfigSecretRef) {
        const { access } = await readRemote(homeClient, namespace, spec.kubeconfigSecretRef);
        cluster = await connect(new Client(new Connection(access), homeClient.signal));
      }
      if (status?.triggerUID) trigger = await findTrigger(cluster, policy);
    } catch (error) {
      const { object: what, cause } = policyBlockerOf(error, "its trigger");
      if (!spec.force.includes("unreachable"))
        throw unfinished(object, `its trigger can't be let go: ${what}: ${cause}`);
      log.warn({ policy: metadata.name }, `its trigger keeps finalizer ${finalizerFor(policy)}: ${what}: ${cause}`);
    }
    const isDue =
      trigger?.terminating || (status?.triggerUID && metadata.deletionTimestamp && spec.onPolicyDelete === "Teardown");
    if (isDue || (status?.run && !status.run.finishedAt)) {
      throw unfinished(object, `its teardown has not finished: ${status?.message}`);
    }
    return async () => {
      if (trigger) await setFinalizer(cluster.client, trigger, finalizerFor(policy), false);
      await new StatusWriter(homeClient, policy, log).setPhase("Released", "The controller was uninstalled.", {
        triggerUID: undefined,
      });
      await setPolicyFinalizer(homeClient, policy, false);
    };
  }
  return Promise.all((await list(homeClient, POLICY, { whole: true }, (policy: Policy) => policy)).map(planRelease));
}

/** Resolves to a function that scales the Deployment back up. */
async function scaleToZero(homeClient: Client, namespace: string, name: string): Promise<() => Promise<unknown>> {
  const path = `${pathOf({ kind: DEPLOYMENT, namespace, name })}/scale`;
  const scale = (client: Client, replicas = 0): Promise<unknown> =>
    client.request({
      method: "PATCH",
      path,
      contentType: "application/merge-patch+json",
      body: { spec: { replicas } },
    });
  const { spec } = await homeClient.request<{ spec: { replicas?: number } }>({ path });
  await scale(homeClient);
  return () => scale(new Client(homeClient.connection), spec.replicas);
}

async function takeOver(homeClient: Client, options: LeaseOptions): Promise<HeldLease> {
  const lease = await awaitLease(homeClient, options, { within: options.duration * 4 });
  if ("release" in lease) return lease;
  const cause = `${lease.heldBy} still leads, and would put the finalizers back`;
  const next = "Stop it, or name it with --deployment.";
  throw new UnwindError({ code: "policy-unfinished", object: "the controller", cause, next });
}
