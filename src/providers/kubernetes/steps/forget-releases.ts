/** Helm fails to uninstall a release that someone has already removed. This step drops such a release from the state. */
import type { ProviderContext, ProviderStep } from "../../../core/provider/provider.js";
import { isDeleted } from "../../../core/state/state.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { findRevision } from "../cluster/helm-revision.js";
import { matchLiveObjects } from "../cluster/live-objects.js";
import { urnOf, type HelmRelease } from "../state/recorded-objects.js";

export async function planForgottenReleases(
  { recorded, live }: LiveResources,
  context: ProviderContext,
): Promise<ProviderStep[]> {
  if (!live.proven) return [];

  async function isGone(release: HelmRelease, task: ProviderContext): Promise<boolean> {
    const cluster = clusterOf(live.api, task);
    if (await findRevision(cluster.client, release)) return false;
    const objects = recorded.objects.filter((it) => it.release === release && it.onDestroy === "deleted");
    const { same, unreadable } = await matchLiveObjects(cluster, objects);
    return same.length === 0 && unreadable.length === 0;
  }

  const steps = recorded.releases
    .filter((release) => isDeleted(release.resource) && live.releases.get(release)?.installed === false)
    .map(async (release): Promise<ProviderStep[]> => {
      if (!(await isGone(release, context))) return [];
      const label = `Helm release ${release.namespace}/${release.name}`;
      const drops = [urnOf(release)];
      const run: ProviderStep["run"] = async (step) => {
        if (await isGone(release, step)) await step.drop(drops, `the cluster holds neither ${label} nor its objects`);
      };
      return [{ kind: "forget", title: `forget ${label}, which is already uninstalled`, drops, run }];
    });
  return (await Promise.all(steps)).flat();
}
