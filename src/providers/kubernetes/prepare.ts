/** A stack's Kubernetes steps, in order: forget lost releases, drain its own, drain the cluster, delete namespaces. */
import { textAt } from "../../core/state/properties.js";
import type {
  Findings,
  DestroyContext,
  ProviderPlan,
  ProviderContext,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { isDeleted, resourcesOf } from "../../core/state/state.js";
import { pluralize, truncateList } from "../../core/text.js";
import type { DrainTarget } from "../../kubernetes/drain/targets.js";
import { CLAIM, isKind, NAMESPACE, SERVICE } from "../../kubernetes/objects/kinds.js";
import { deleteNamespaces } from "../../kubernetes/drain/delete-namespaces.js";
import { describe } from "../../kubernetes/objects/objects.js";
import { ifAllowed, type DrainScope } from "../../kubernetes/drain/scope.js";
import { clusterDrain, idleDrains, takesCluster, type Planning } from "./cluster-drain.js";
import { planContainers } from "./container.js";
import { findRevision } from "./helm.js";
import { crdOf, mayOwn, scopeOf, sight } from "./holdings.js";
import { ranksOf } from "./order.js";
import { clusterOf } from "./reach.js";
import type { Records, Release } from "./records.js";
import { sitesOf, type Site } from "./sites.js";
import { namespacesTitle, stackDrain } from "./stack-drain.js";

type Live = NonNullable<Site["live"]>;

export async function prepare(
  stack: StackView,
  outlook: DestroyContext,
  given: ProviderContext,
): Promise<ProviderPlan> {
  const findings: Findings[] = [];
  const planning = { stack, outlook, context: { ...given, report: (found: Findings) => void findings.push(found) } };
  const sites = await sitesOf(stack, given);
  const steps = await Promise.all(sites.map(async (site) => (site.live ? stepsAt(site, site.live, planning) : [])));
  findings.push({ warnings: sites.flatMap(({ records }) => undrained(records, outlook)) });
  const urls = sites.map(({ endpoint }) => endpoint.url);
  const idle = outlook.fullOnly ? [] : await idleDrains(urls, planning);
  return {
    ...mergeFindings(findings),
    volumes: findings.flatMap(({ volumes = [] }) => volumes),
    deletedWithContainer: sites.flatMap(doomedAt),
    steps: [...steps.flat(), ...idle],
  };
}

/** What is forgotten was never drained, so the cloud may still hold what it stood for. */
function undrained({ objects }: Records, { forgotten }: DestroyContext): string[] {
  const billed = objects.filter(
    ({ kind, resource }) =>
      isKind(kind, CLAIM) || (isKind(kind, SERVICE) && textAt(resource.outputs, "spec", "type") === "LoadBalancer"),
  );
  const names = billed.filter(({ resource }) => forgotten.has(resource.urn)).map(describe);
  return names.length > 0
    ? [
        `the load balancers and volumes of ${truncateList(names, 10)} may outlive the cluster; look for them in the cloud`,
      ]
    : [];
}

/** Retained entries whose objects die with a namespace or CRD of the stack's. */
function doomedAt({ records, live }: Site): string[] {
  if (!live) return [];
  const { namespaces, crds } = scopeOf(live.holdings);
  return records.objects
    .filter(({ fate }) => fate === "retained")
    .filter((record) => namespaces.has(record.namespace ?? "") || crds.has(crdOf(live.link, record) ?? ""))
    .map(({ resource }) => resource.urn);
}

async function stepsAt(site: Site, live: Live, planning: Planning): Promise<ProviderStep[]> {
  const { stack, outlook } = planning;
  const { link, holdings } = live;
  const scope = { ...scopeOf(holdings), rankOf: ranksOf(resourcesOf(stack.state), site.records.objects) };
  const { steps, entries } = await stackDrain(site, link, scope, planning);
  if (outlook.fullOnly) return [];
  return [
    ...(await lostReleases(site, live, planning)),
    ...steps,
    ...(takesCluster(outlook, site.endpoint.url) ? [await clusterDrain(link, scope, planning)] : []),
    ...namespaceSteps(site.records, live, scope, entries, planning),
  ];
}

/** Helm fails to uninstall a release that someone has already removed, so one that is shown gone is dropped. */
async function lostReleases({ records }: Site, live: Live, { stack, context }: Planning): Promise<ProviderStep[]> {
  const drivers = resourcesOf(stack.state).map(({ inputs }) => textAt(inputs, "helmReleaseSettings") ?? "");
  const storedElsewhere = /sql|memory/.test([stack.env.PULUMI_K8S_HELM_DRIVER, ...drivers.map(driverIn)].join());
  if (!live.proven || storedElsewhere) return [];

  async function isGone(release: Release, task: Planning["context"]): Promise<boolean> {
    const cluster = clusterOf(live.link, task);
    const hasRecord = await ifAllowed(findRevision(cluster.client, release).then(Boolean), task);
    if (hasRecord !== false) return false;
    const { same, notChecked } = await sight(
      cluster,
      records.objects.filter((it) => it.release === release),
    );
    return same.length === 0 && notChecked.length === 0;
  }

  const found = records.releases.map(async (release): Promise<ProviderStep[]> => {
    if (!isDeleted(release.resource) || !(await isGone(release, context))) return [];
    const label = `Helm release ${release.namespace}/${release.name}`;
    const drops = [release.resource.urn];
    const run: ProviderStep["run"] = async (step) => {
      if (await isGone(release, step)) await step.drop(drops, `the cluster holds neither ${label} nor its objects`);
    };
    return [{ kind: "forget", title: `forget ${label}, which is already uninstalled`, drops, run }];
  });
  return (await Promise.all(found)).flat();
}

const driverIn = (settings: string): string => /"driver":\s*"(\w+)"/.exec(settings)?.[1] ?? "";

/** One step for all of a stack's namespaces, as each takes the namespace controller five seconds. */
function namespaceSteps(
  records: Records,
  { link, holdings }: Live,
  scope: DrainScope,
  entries: readonly DrainTarget[],
  { stack, context }: Planning,
): ProviderStep[] {
  // One that is already absent went in an earlier run, which ended before it could drop the entries.
  const owned = [...holdings.owned.map(({ record }) => record), ...holdings.absent.filter(mayOwn)]
    .filter(({ kind }) => isKind(kind, NAMESPACE))
    .sort((a, b) => a.name.localeCompare(b.name));
  const { whole, emptied, first, drops, notes } = planContainers(resourcesOf(stack.state), records, owned, entries);
  context.report({ notes });
  const going = [...whole, ...emptied];
  if (going.length === 0) return [];
  const objects = holdings.owned.filter(({ record }) => going.includes(record)).map(({ object }) => object);
  const names = namespacesTitle(going.map(({ name }) => name));
  const contents = drops.length - whole.length;
  return [
    {
      kind: whole.length > 0 ? "container" : "drain",
      title: `delete ${names}${contents > 0 ? ` with ${pluralize(contents, "resource")}` : ""}`,
      destroyFirst: first,
      drops,
      async run(step) {
        await deleteNamespaces({ cluster: clusterOf(link, step), scope, context: step }, objects);
        const evidence = `${link.connection.access.cluster.server} shows ${names} gone`;
        if (drops.length > 0) await step.drop(drops, evidence);
      },
    },
  ];
}
