/** The drain of a cluster that goes in this run: all that would outlive it in the cloud, whoever made it. */
import type {
  Findings,
  DestroyContext,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { resourcesOf, type State } from "../../core/state/state.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { drainScope } from "../../kubernetes/drain/drain.js";
import type { Cluster } from "../../kubernetes/client/discovery.js";
import { CLAIM, isKind } from "../../kubernetes/objects/kinds.js";
import { previewDrain } from "../../kubernetes/drain/preview.js";
import { isInScope, type DrainScope } from "../../kubernetes/drain/scope.js";
import { sight } from "./holdings.js";
import { leavingOf, matcherOf, recordsOfOthers, territoryOf } from "./neighbours.js";
import { isWorkload, needingTheirObject } from "./order.js";
import { accessOf, clusterOf, kubeconfigText, linkOf, reach, selectionOf, type Link } from "./reach.js";
import { clusterProviders, recordsOf, type Recorded } from "./records.js";

/** What `prepare` hands to each part that plans a step. */
export interface Planning {
  readonly stack: StackView;
  readonly outlook: DestroyContext;
  readonly context: ProviderContext & { readonly report: (findings: Findings) => void };
}

/** Objects of later stacks that are looked up, to learn whether they are in this cluster. */
const SAMPLE = 20;

export const takesCluster = (outlook: DestroyContext, url: string): boolean =>
  outlook.ends(url) && !outlook.earlierPhaseFollows;

/** `own` is what the stack itself deletes there. What later stacks have is spared: their own drains take it. */
export async function clusterDrain(
  link: Link,
  own: DrainScope,
  { stack, outlook, context }: Planning,
): Promise<ProviderStep> {
  const cluster = clusterOf(link, context);
  const mine = recordsOf(stack.state).objects;
  const later = recordsOfOthers(outlook, "later");
  const { has: isLater } = await territoryOf(cluster, later, context);
  const isRetainedClaim = matcherOf(
    [...mine, ...recordsOfOthers(outlook, "earlier", "alongside")].filter(
      ({ fate, kind }) => fate === "retained" && isKind(kind, CLAIM),
    ),
  );
  const scope: DrainScope = {
    ...own,
    cluster: { nodes: runsKarpenter(mine) || !(await hasWorkloads(cluster, later)) },
    spares: (object) => !isInScope(own, object) && (isLater(object) || isRetainedClaim(object)),
  };
  // The stack's own namespaces have been previewed in full.
  const beyond = { ...scope, namespaces: new Set<string>() };
  const { entries, details } = await previewDrain(cluster, beyond, context, await leavingOf(cluster, outlook, context));
  return {
    kind: "drain",
    title: `drain the balancers${scope.cluster?.nodes ? ", volumes and nodes" : " and volumes"} of the whole cluster at ${cluster.client.server}`,
    details,
    clusterWide: true,
    destroyFirst: needingTheirObject(
      mine,
      entries.map(({ object }) => object),
    ),
    run: (step) => drainScope({ cluster: clusterOf(link, step), scope, context: step }),
  };
}

/** Nodes go as late as they can, but before the controller that has to terminate them. */
const runsKarpenter = (records: readonly Recorded[]): boolean =>
  records.some((record) => isWorkload(record) && record.name.includes("karpenter"));

async function hasWorkloads(cluster: Cluster, records: readonly Recorded[]): Promise<boolean> {
  const workloads = records.filter((record) => isWorkload(record) && record.fate === "deleted");
  return (await sight(cluster, workloads.slice(0, SAMPLE))).same.length > 0;
}

/** Kubeconfigs in a state, under the names that clouds and people give them: `kubeconfig`, `kubeConfigRaw`… */
export function kubeconfigsIn(state: State): string[] {
  const found = resourcesOf(state).flatMap(({ outputs = {} }) =>
    Object.entries(outputs).filter(([key]) => /kube_?config/i.test(key)),
  );
  // DigitalOcean lists its kubeconfigs.
  const values = found.flatMap(([, value]) =>
    Array.isArray(value) ? value.map((it: { rawConfig?: unknown } | null) => it?.rawConfig) : [value],
  );
  return [...new Set(values.flatMap((value) => kubeconfigText(value) ?? []))].filter((it) => it.includes("clusters"));
}

/** Drains for clusters that go, where this stack manages no object but holds a way in. */
export async function idleDrains(planned: readonly string[], planning: Planning): Promise<ProviderStep[]> {
  const { stack, outlook, context } = planning;
  const selections = [
    ...clusterProviders(stack.state).map(selectionOf),
    ...kubeconfigsIn(stack.state).map((kubeconfig) => ({ kubeconfig })),
  ];
  const done = new Set(planned.map(normalizeAddress));
  const failures = new Map<string, string>();
  const steps: ProviderStep[] = [];
  for (const selection of selections) {
    const access = await accessOf(selection, stack);
    if (access instanceof Error) continue;
    const { server } = access.cluster;
    if (done.has(normalizeAddress(server)) || !takesCluster(outlook, server)) continue;
    const reached = await reach(access, context);
    const link = linkOf(reached);
    if ("reason" in reached.probe) failures.set(server, reached.probe.reason);
    if (!link) continue;
    done.add(normalizeAddress(server));
    failures.delete(server);
    steps.push(await clusterDrain(link, { namespaces: new Set() }, planning));
  }
  const notChecked = [...failures].map(([server, reason]) => `the balancers and volumes of ${server}: ${reason}`);
  context.report({ notChecked });
  return steps;
}
