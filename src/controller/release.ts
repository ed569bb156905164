/** Takes all of the controller's finalizers off, for when it is uninstalled. */
import { UnwindError } from "../core/errors.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import { DEPLOYMENT } from "../kubernetes/objects/kinds.js";
import { awaitLease, type HeldLease, type LeaseOptions } from "../kubernetes/objects/lease.js";
import { list, pathOf } from "../kubernetes/objects/objects.js";
import { connect } from "../kubernetes/client/probe.js";
import { setFinalizer } from "./finalizers.js";
import { blockerFrom, Journal } from "./journal.js";
import { holdOf, POLICY, type Policy } from "./names.js";
import { findTrigger, guardPolicy } from "./reconcile.js";
import { readRemote } from "./remote.js";
import type { Self } from "./task.js";

const unfinished = (object: string, cause: string): UnwindError =>
  new UnwindError({
    code: "policy-unfinished",
    object,
    cause,
    next: "Nothing was released. Let it finish, or give it up, and try again.",
  });

export async function releaseAll(home: Client, self: Self, lease: LeaseOptions, deployment?: string): Promise<void> {
  await prepare(home, self);
  // A running controller would put the finalizers back.
  const restore = deployment === undefined ? undefined : await scaleToZero(home, self.namespace, deployment);
  let held: HeldLease | undefined;
  try {
    held = await takeOver(home, lease);
    for (const release of await prepare(home, self)) await release();
  } catch (error) {
    await restore?.();
    throw error;
  } finally {
    await held?.release();
  }
}

/** Looks at every policy before any is changed. Resolves to what releases each. */
async function prepare(home: Client, { namespace, log }: Self): Promise<(() => Promise<void>)[]> {
  const local = await connect(home);
  async function look(policy: Policy): Promise<() => Promise<void>> {
    const { metadata, spec, status } = policy;
    const object = `${POLICY.name} ${metadata.name}`;
    let [cluster, trigger] = [local, undefined as Awaited<ReturnType<typeof findTrigger>>];
    try {
      if (status?.triggerUID && spec.kubeconfigSecretRef) {
        const { access } = await readRemote(home, namespace, spec.kubeconfigSecretRef);
        cluster = await connect(new Client(new Connection(access), home.signal));
      }
      if (status?.triggerUID) trigger = await findTrigger({ cluster, policy });
    } catch (error) {
      const { object: what, cause } = blockerFrom(error, "its trigger");
      if (!spec.force.includes("unreachable"))
        throw unfinished(object, `its trigger can't be let go: ${what}: ${cause}`);
      log.warn({ policy: metadata.name }, `its trigger keeps finalizer ${holdOf(policy)}: ${what}: ${cause}`);
    }
    const isDue =
      trigger?.terminating || (status?.triggerUID && metadata.deletionTimestamp && spec.onPolicyDelete === "Teardown");
    if (isDue || (status?.run && !status.run.finishedAt)) {
      throw unfinished(object, `its teardown has not finished: ${status?.message}`);
    }
    return async () => {
      if (trigger) await setFinalizer(cluster.client, trigger, holdOf(policy), false);
      await new Journal(home, policy, log).say("Released", "The controller was uninstalled.", {
        triggerUID: undefined,
      });
      await guardPolicy(home, policy, false);
    };
  }
  return Promise.all((await list(home, POLICY, { whole: true }, (policy: Policy) => policy)).map(look));
}

/** Resolves to what undoes it. */
async function scaleToZero(home: Client, namespace: string, name: string): Promise<() => Promise<unknown>> {
  const path = `${pathOf({ kind: DEPLOYMENT, namespace, name })}/scale`;
  const scale = (client: Client, replicas = 0): Promise<unknown> =>
    client.request({
      method: "PATCH",
      path,
      contentType: "application/merge-patch+json",
      body: { spec: { replicas } },
    });
  const { spec } = await home.request<{ spec: { replicas?: number } }>({ path });
  await scale(home);
  return () => scale(new Client(home.connection), spec.replicas);
}

async function takeOver(home: Client, options: LeaseOptions): Promise<HeldLease> {
  const lease = await awaitLease(home, options, { within: options.duration * 4 });
  if ("release" in lease) return lease;
  const cause = `${lease.heldBy} still leads, and would put the finalizers back`;
  const next = "Stop it, or name it with --deployment.";
  throw new UnwindError({ code: "policy-unfinished", object: "the controller", cause, next });
}
