/** The steps that drain what one stack owns in one cluster. */
import { UnwindError } from "../../core/errors.js";
import type { ProviderStep } from "../../core/provider/provider.js";
import { withDependencies } from "../../core/state/dependencies.js";
import { isDeleted, resourcesOf } from "../../core/state/state.js";
import { pluralize, truncateList } from "../../core/text.js";
import type { DrainTarget } from "../../kubernetes/drain/targets.js";
import { isForbidden } from "../../kubernetes/client/client.js";
import type { Cluster } from "../../kubernetes/client/discovery.js";
import { drainScope } from "../../kubernetes/drain/drain.js";
import { CLAIM, isContainer, isKind } from "../../kubernetes/objects/kinds.js";
import { previewDrain } from "../../kubernetes/drain/preview.js";
import { ifAllowed, type DrainScope } from "../../kubernetes/drain/scope.js";
import { takesCluster, type Planning } from "./cluster-drain.js";
import { hookNeedsItsObjects } from "./helm.js";
import { leavingOf, matcherOf, recordsOfOthers, territoryOf, type Matcher } from "./neighbours.js";
import { needingTheirObject, tenantsOf } from "./order.js";
import { clusterOf, type Link } from "./reach.js";
import { isOwnable, type Records } from "./records.js";
import type { Site } from "./sites.js";
import { claimsInUse, foreignInstances, sharedNamespaces } from "./strangers.js";

export async function stackDrain(
  { records, endpoint }: Site,
  link: Link,
  scope: DrainScope,
  { stack, outlook, context }: Planning,
): Promise<{ steps: ProviderStep[]; entries: readonly DrainTarget[] }> {
  const cluster = clusterOf(link, context);
  const leaving = await leavingOf(cluster, outlook, context);
  const { entries, details } = await previewDrain(cluster, scope, context, leaving);

  const clusterGoes = outlook.ends(endpoint.url);
  const later = await territoryOf(cluster, recordsOfOthers(outlook, "later").filter(isOwnable), context);
  const goesAnyway: Matcher = (object) => later.has(object) || leaving.has(object);
  const foreign = (found: readonly DrainTarget[]): ReturnType<typeof foreignInstances> =>
    clusterGoes ? [] : foreignInstances(scope, found, goesAnyway);
  // Where the whole cluster is drained, that drain takes these claims, after the strangers that mount them.
  const wide = takesCluster(outlook, endpoint.url) && !outlook.fullOnly;
  const inUse = wide ? [] : await ifAllowed(claimsInUse(cluster, scope, entries, leaving.has), context);
  context.report({
    blockers: [...foreign(entries), ...(await sharedNamespaces(cluster, scope, outlook)), ...(inUse ?? [])],
  });
  if (outlook.fullOnly) return { steps: [], entries };

  const resources = resourcesOf(stack.state);
  const drained = entries.filter(({ wave }) => wave).flatMap(({ object, owners }) => [object, ...owners]);
  const first =
    drained.length === 0 && !wide
      ? []
      : [
          ...(await hookedReleases(cluster, records)),
          ...tenantsOf(resources, records),
          ...needingTheirObject(records.objects, drained),
        ];
  const containers = scope.namespaces.size + (scope.crds?.size ?? 0);
  if (containers + details.length + first.length === 0) return { steps: [], entries };
  const guards = records.objects.filter(isContainer).map(({ resource }) => resource.urn);

  const stepOf = (
    part: DrainScope,
    through?: "resources" | "held",
  ): Pick<ProviderStep, "kind" | "runsBefore" | "run"> => ({
    kind: "drain",
    runsBefore: guards,
    run(step) {
      function vet(found: readonly DrainTarget[]): void {
        const [blocker] = step.forced("foreign") ? [] : foreign(found);
        if (blocker) throw new UnwindError(blocker);
      }
      return drainScope({ cluster: clusterOf(link, step), scope: part, context: step }, { through, vet });
    },
  });

  const all = {
    ...stepOf(scope, wide ? "held" : undefined),
    title: `drain ${titleOf(scope)}`,
    details,
    destroyFirst: first,
  };
  if (first.length === 0) return { steps: [all], entries };
  // What goes first may take operators with it, so their resources go before that, but for those that it needs.
  const needed = withDependencies(resources, first);
  const spares = matcherOf(records.objects.filter((it) => needed.has(it.resource.urn) && !isContainer(it)));
  const early = (object: DrainTarget["object"]): boolean => !spares(object);
  if (!entries.some(({ wave, object, owners }) => wave === "resources" && [object, ...owners].every(early))) {
    return { steps: [all], entries };
  }
  const title = `drain the custom resources and balancers of ${titleOf(scope)}`;
  return { steps: [{ ...stepOf({ ...scope, spares }, "resources"), title }, all], entries };
}

/** Where Helm's record may not be read, a release with claims is taken to have such a hook. */
async function hookedReleases(cluster: Cluster, { releases, objects }: Records): Promise<string[]> {
  const found = releases
    .filter(({ resource }) => isDeleted(resource))
    .map(async (release) => {
      const hooked = await hookNeedsItsObjects(cluster.client, release).catch((error: unknown) => {
        if (!isForbidden(error)) throw error;
        return objects.some(
          (it) => it.release === release && (isKind(it.kind, CLAIM) || it.kind.name === "StatefulSet"),
        );
      });
      return hooked ? [release.resource.urn] : [];
    });
  return (await Promise.all(found)).flat();
}

export const namespacesTitle = (names: readonly string[]): string =>
  `${names.length > 1 ? "namespaces" : "namespace"} ${truncateList(names.toSorted())}`;

function titleOf({ namespaces, crds }: DrainScope): string {
  const parts = [
    namespaces.size > 0 && namespacesTitle([...namespaces]),
    crds?.size && `the instances of ${pluralize(crds.size, "CRD")}`,
  ];
  return parts.filter(Boolean).join(" and ") || "the stack's objects";
}
