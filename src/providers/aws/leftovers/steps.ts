/** The steps around a cluster's deletion: wait for its load balancers, clear its VPC, and report what is left. */
import { UnwindError } from "../../../core/errors.js";
import type { Findings, ProviderStep, RemainingResource, StepContext } from "../../../core/provider/provider.js";
import { labelOf } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { waitFor } from "../../../core/time/wait.js";
import { runCheck, describeAwsError } from "../access/errors.js";
import { openSession, type Access } from "../access/session.js";
import { findCluster } from "../eks.js";
import { describeResource, listTaggedResources, type TaggedResource } from "./inventory.js";
import { classifyLeftovers } from "./classify.js";
import { tagVpcWithCluster, type ClusterIdentity } from "./clusters.js";
import type { NodeNetwork } from "./node-network.js";
import { sweep, type KnownIds, type SweepResult } from "./sweep.js";
import { isAutoModeLoadBalancing } from "./tags.js";

export interface SweepTarget {
  readonly access: Access;
  readonly cluster: ClusterIdentity;
  readonly ids: KnownIds;
}

const LOAD_BALANCER_KINDS = ["load balancer", "target group", "security group"] as const;

/**
 * Once the cluster is deleted, no controller is left to delete its load balancers. So this step runs before that.
 * It doesn't wait for Auto Mode's, which EKS deletes with the cluster.
 */
export function awaitLoadBalancersStep({ access, cluster, ids }: SweepTarget, clusterUrn: string): ProviderStep {
  return {
    kind: "wait",
    title: `wait until AWS shows the load balancers of cluster ${cluster.name} gone`,
    runsBefore: [clusterUrn],
    async run(context) {
      const { signal } = context;
      const session = openSession(access, context);
      let left: string[] = [];
      let notChecked: readonly string[] = [];
      const started = performance.now();
      async function poll(): Promise<string | undefined> {
        const inventory = await listTaggedResources(session, { vpc: cluster.vpc, kinds: LOAD_BALANCER_KINDS, signal });
        const { deletable } = classifyLeftovers(inventory.tagged, cluster, ids.managed, context.volumes);
        left = deletable
          .filter(({ forLoadBalancer, tags }) => forLoadBalancer && !isAutoModeLoadBalancing(tags))
          .map(describeResource);
        notChecked = inventory.notChecked;
        if (left.length > 0) return `${truncateList(left)} to go`;
        const again = inventory.retryable && performance.now() - started < context.finalizerGraceMs;
        return again ? "AWS to list the load balancers" : undefined;
      }

      // Wait only briefly if no controller is left to do the work, or if `--force leftovers` will do it later.
      const gone = await findCluster(session, cluster.name).then(
        (live) => !live,
        () => false,
      );
      const forced = context.forced("leftovers");
      const within =
        gone || forced ? Math.min(context.finalizerGraceMs, context.deleteTimeoutMs) : context.deleteTimeoutMs;
      await waitFor(poll, { within, signal, onWaiting: (what) => context.waiting(what), maxPause: 5000 });
      context.report({ notChecked });
      if (left.length > 0 && !forced) {
        throw new UnwindError({
          code: "aws-balancers-remain",
          object: `cluster ${cluster.name}`,
          cause: `AWS still shows ${truncateList(left, 10)}`,
          next: gone
            ? "The cluster is gone, so no controller will delete them. Run the command again with --force leftovers, or delete them in AWS first."
            : "Delete the Services and Ingresses behind them while their controller runs, and run the command again; or pass --force leftovers.",
          force: "leftovers",
        });
      }

      if (!cluster.vpc || !ids.deleted.has(cluster.vpc)) return;
      await tagVpcWithCluster(session, cluster).catch((error: unknown) => {
        signal.throwIfAborted();
        const warning = `A second run may not know that cluster ${cluster.name} ran in ${cluster.vpc}, which couldn't be tagged`;
        context.report({ warnings: [`${warning}: ${describeAwsError(error)}`] });
      });
    },
  };
}

/** Sweeps if EKS says that the cluster is gone. The caller reports the leaks, as a later step may still delete them. */
async function sweepIfGone(
  { access, cluster, ids }: SweepTarget,
  context: StepContext,
): Promise<SweepResult | undefined> {
  const session = openSession(access, context);
  let swept: SweepResult | undefined;
  const findings = await runCheck(
    `Leftovers of cluster ${cluster.name}`,
    context.signal,
    async (): Promise<Findings> => {
      if (await findCluster(session, cluster.name)) return {};
      swept = await sweep(session, cluster, ids, context);
      return { retained: swept.retained, notChecked: swept.notChecked };
    },
  );
  context.report(findings);
  return swept;
}

function leaksOf({ deletable, undeletable, refusals }: SweepResult, { name }: ClusterIdentity): RemainingResource[] {
  const leaks = deletable.map((item) => {
    const managed = item.managedBy && `only ${item.managedBy} may delete it, and hasn't yet`;
    const refusal = refusals.get(item.id) ?? managed ?? (item.state === "attached" ? "it is still in use" : undefined);
    return { object: describeResource(item), reason: `left by cluster ${name}${refusal ? `; ${refusal}` : ""}` };
  });
  return [...leaks, ...undeletable];
}

function leftoversError(
  object: string,
  cause: string,
  holding: readonly TaggedResource[],
  forced: boolean,
): UnwindError {
  const blocker = { code: "aws-leftovers", object, cause };
  if (holding.every(({ managedBy }) => managedBy)) {
    return new UnwindError({ ...blocker, next: "Only AWS may delete them. Run the command again once it has." });
  }
  if (forced) {
    const next = "The list of leaks says why each couldn't be deleted. Fix that, and run the command again.";
    return new UnwindError({ ...blocker, next });
  }
  const next = "Run the command again with --force leftovers, or delete them yourself first.";
  return new UnwindError({ ...blocker, next, force: "leftovers" });
}

/**
 * Runs after the nodes are deleted, and before the security groups and subnets that Pulumi deletes ahead of the cluster.
 * A leftover that holds one of those would keep the cluster from ever going, so it can't wait for `clearVpcStep`.
 * Where the cluster's controllers may still run (`detachedOnly`), only a detached interface counts as left over.
 */
export function clearNodeNetworkStep(
  { access, cluster, ids }: SweepTarget,
  { nodes, network, detachedOnly }: NodeNetwork,
): ProviderStep {
  const networkIds = new Set(network.map(({ id }) => id));
  const heldBy = ({ holds = [] }: TaggedResource): string[] => holds.filter((id) => networkIds.has(id));
  const isInTheWay = (item: TaggedResource): boolean =>
    heldBy(item).length > 0 && (!detachedOnly || (item.kind === "network interface" && item.state === "idle"));
  return {
    kind: "wait",
    title: `make sure that nothing left by cluster ${cluster.name} holds ${truncateList(network.map(labelOf))}`,
    destroyFirst: nodes.map(({ urn }) => urn),
    runsBefore: network.map(({ urn }) => urn),
    async run(context) {
      const swept = await sweep(openSession(access, context), cluster, ids, context, isInTheWay);
      context.report({ notChecked: swept.notChecked });
      const holding = swept.deletable;
      if (holding.length === 0) return;
      context.report({ leaks: leaksOf(swept, cluster) });
      const held = truncateList([...new Set(holding.flatMap(heldBy))]);
      const cause = `held by ${truncateList(holding.map(describeResource), 10)}, which cluster ${cluster.name} has left`;
      throw leftoversError(held, cause, holding, context.forced("leftovers"));
    },
  };
}

/**
 * Runs after the cluster is deleted and before its VPC is. Pulumi would try for many minutes to delete a subnet that a
 * leftover holds, and not name the leftover. So if this stack deletes the VPC (`ownsVpc`), the step fails and names it.
 */
export function clearVpcStep(target: SweepTarget, destroyFirst: readonly string[], ownsVpc: boolean): ProviderStep {
  const { cluster } = target;
  return {
    kind: "wait",
    title: `make sure that cluster ${cluster.name} has left nothing in ${cluster.vpc ?? "its network"}`,
    destroyFirst,
    async run(context) {
      const swept = await sweepIfGone(target, context);
      const holding = swept?.deletable.filter(({ kind }) => kind !== "volume" && kind !== "target group") ?? [];
      if (!swept || !ownsVpc || holding.length === 0) return;
      context.report({ leaks: leaksOf(swept, cluster) });
      const cause = `cluster ${cluster.name} is gone, but has left ${truncateList(holding.map(describeResource), 10)} in it`;
      throw leftoversError(cluster.vpc ?? `cluster ${cluster.name}`, cause, holding, context.forced("leftovers"));
    },
  };
}

export function reportLeftoversStep(target: SweepTarget): ProviderStep {
  return {
    kind: "verify",
    title: `look for what cluster ${target.cluster.name} has left in AWS`,
    async run(context) {
      const swept = await sweepIfGone(target, context);
      if (swept) context.report({ leaks: leaksOf(swept, target.cluster) });
    },
  };
}
