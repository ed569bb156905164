/**
 * Releases that Helm can't uninstall as they are stored. There are two causes, and each is fixed in the stored revision:
 *
 * - The manifest has a kind or a version that the cluster no longer serves. The objects of such a kind went with its
 *   CRD, so they are left out. An object in a version that is gone is given the version that is served.
 * - A delete hook fails. That is explained, and `--force finalizers` removes the hook, but only once it has failed.
 */
import { UnwindError, type Blocker } from "../../../core/errors.js";
import type { ProviderStep, StepContext } from "../../../core/provider/provider.js";
import { isDeleted } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { hasStatus } from "../../../kubernetes/client/client.js";
import { apiPathOf, findKind, type Cluster } from "../../../kubernetes/client/discovery.js";
import { isCustom, JOB } from "../../../kubernetes/objects/kinds.js";
import { read, type Manifest } from "../../../kubernetes/objects/objects.js";
import { reviewAccess } from "../cluster/access.js";
import type { LiveResources } from "../cluster/cluster-resources.js";
import { clusterOf } from "../cluster/connection.js";
import { deleteHooksOf, documentsOf, loadRevision, saveRevision } from "../cluster/helm-revision.js";
import type { Document, Hook, Revision } from "../cluster/helm-revision.js";
import { urnOf, type HelmRelease } from "../state/recorded-objects.js";
import type { Planning } from "./planning.js";

const labelOf = ({ namespace, name }: HelmRelease): string => `Helm release ${namespace}/${name}`;

const installedReleases = ({ live }: LiveResources): HelmRelease[] =>
  [...live.releases].filter(([{ resource }, { installed }]) => installed && isDeleted(resource)).map(([it]) => it);

export async function planReleaseRepairs(group: LiveResources, { context }: Planning): Promise<ProviderStep[]> {
  const { api } = group.live;
  const cluster = clusterOf(api, context);
  const steps = installedReleases(group).map(async (release): Promise<ProviderStep[]> => {
    const stored = await loadRevision(cluster.client, release);
    if (!stored) return [];
    const { unserved } = await withServedKinds(cluster, stored.revision);
    const failed = failedHooks(stored.revision);
    const skipsHooks = failed.length > 0 && context.forced("finalizers");
    if (failed.length > 0 && !skipsHooks) {
      const { object, cause, next } = await hookBlocker(cluster, release, failed);
      context.report({ warnings: [`${object}: in an earlier run, ${cause}. ${next}`] });
    }
    if (unserved.length === 0 && !skipsHooks) return [];
    if (unserved.length > 0 && (await reviewAccess(cluster.client, "patch", stored.address))?.allowed === false) {
      context.report({ blockers: [unservedBlocker(release, unserved)] });
      return [];
    }

    async function run(step: StepContext): Promise<void> {
      const now = clusterOf(api, step);
      if (skipsHooks) await skipFailedHooks(now, release, step);
      const current = await loadRevision(now.client, release);
      const repaired = current && (await withServedKinds(now, current.revision));
      if (!repaired?.unserved.length || !current) return;
      await saveRevision(now.client, { ...current, revision: repaired.revision });
      step.report({
        notes: [`Took ${truncateList(unserved)} out of ${labelOf(release)}, as the cluster no longer serves it`],
      });
    }
    const details = [
      ...unserved.map((kind) => `the cluster no longer serves ${kind}`),
      ...(skipsHooks ? [`skip ${namesOf(failed)}, which has failed (--force finalizers)`] : []),
    ];
    const urns = [urnOf(release)];
    const title = `repair ${labelOf(release)}, which Helm can't uninstall as it is stored`;
    return [{ kind: "drain", title, details, deletes: urns, runsBefore: urns, run }];
  });
  return (await Promise.all(steps)).flat();
}

const unservedBlocker = (release: HelmRelease, unserved: readonly string[]): Blocker => ({
  code: "kubernetes-helm-kind",
  object: labelOf(release),
  cause: `Helm can't uninstall it, as the cluster no longer serves ${truncateList(unserved)}`,
  next: "Install that CRD again, or use credentials that may patch the release's Secret, so that unwind can repair it.",
});

/** The revision with nothing but what the cluster serves, and the kinds that had to change. */
async function withServedKinds(
  cluster: Cluster,
  revision: Revision,
): Promise<{ revision: Revision; unserved: string[] }> {
  const unserved = new Set<string>();

  /** Discovery lists one version of each kind, and only kinds that can be deleted, so the API itself is asked. */
  async function isServed({ apiVersion, kind }: Document): Promise<boolean> {
    const version = apiVersion.split("/").at(-1) ?? "";
    if (findKind(cluster, kind.group, kind.name)?.version === version || kind.name.endsWith("List")) return true;
    return cluster.client.request<{ resources?: { kind: string }[] }>({ path: apiPathOf({ ...kind, version }) }).then(
      ({ resources = [] }) => resources.some((it) => it.kind === kind.name),
      (error: unknown) => !hasStatus(error, 404),
    );
  }

  async function repair(manifest: string | undefined): Promise<string> {
    const texts = documentsOf(manifest).map(async (document) => {
      if (document.isKept || (await isServed(document))) return document.text;
      const { kind, apiVersion, text } = document;
      unserved.add(`${kind.name} (${apiVersion})`);
      // Ingress and its like have moved out of the group `extensions`.
      const served = cluster.kinds.find(
        (it) => it.name === kind.name && (it.group === kind.group || (kind.group === "extensions" && !isCustom(it))),
      );
      const servedVersion = served && [served.group, served.version].filter(Boolean).join("/");
      return servedVersion
        ? text.replace(/^(apiVersion:|\s*\{?\s*"apiVersion":)[^,\n]*/m, `$1 "${servedVersion}"`)
        : [];
    });
    return (await Promise.all(texts)).flat().join("\n---");
  }

  const deleteHooks = deleteHooksOf(revision);
  const hooks = (revision.hooks ?? []).map(async (hook) => {
    const manifest = deleteHooks.includes(hook) ? await repair(hook.manifest) : hook.manifest;
    return manifest === "" ? [] : { ...hook, manifest };
  });
  const repaired = { ...revision, hooks: (await Promise.all(hooks)).flat(), manifest: await repair(revision.manifest) };
  return { revision: repaired, unserved: [...unserved].sort() };
}

/** Helm stores that a hook is running before it starts it, and stores nothing more if it fails. */
const failedHooks = (revision: Revision): Hook[] =>
  deleteHooksOf(revision).filter(({ last_run }) => last_run?.phase && last_run.phase !== "Succeeded");

const namesOf = (hooks: readonly Hook[]): string =>
  truncateList(hooks.map(({ kind, name }) => `its delete hook ${kind} ${name}`));

interface JobManifest extends Manifest {
  readonly status?: { readonly conditions?: readonly { type: string; reason?: string; message?: string }[] };
}

async function hookBlocker({ client }: Cluster, release: HelmRelease, hooks: readonly Hook[]): Promise<Blocker> {
  const [job] = documentsOf(hooks.find(({ kind }) => kind === JOB.name)?.manifest);
  const address = job?.name && { kind: JOB, namespace: job.namespace ?? release.namespace, name: job.name };
  const live = address ? await read<JobManifest>(client, address).catch(() => undefined) : undefined;
  const failure = live?.status?.conditions?.find(({ type }) => type === "Failed");
  return {
    code: "kubernetes-helm-hook",
    object: labelOf(release),
    cause: `${namesOf(hooks)} ${failure ? `failed (${failure.reason}: ${failure.message})` : "failed or didn't finish"}`,
    next: "Look at the hook's logs, fix it and run the command again; --force finalizers skips it.",
    force: "finalizers",
  };
}

/** False if no hook has failed. */
async function skipFailedHooks({ client }: Cluster, release: HelmRelease, context: StepContext): Promise<boolean> {
  const stored = await loadRevision(client, release);
  const failed = stored ? failedHooks(stored.revision) : [];
  if (!stored || failed.length === 0) return false;
  const hooks = stored.revision.hooks?.filter((hook) => !failed.includes(hook));
  await saveRevision(client, { ...stored, revision: { ...stored.revision, hooks } });
  context.report({ forced: [{ word: "finalizers", what: `${labelOf(release)}: skipped ${namesOf(failed)}` }] });
  return true;
}

/** A `ProviderPlan.recover`: explains a failed delete hook or, if forced, skips it. */
export async function recoverFromHooks(groups: readonly LiveResources[], context: StepContext): Promise<boolean> {
  let hasSkipped = false;
  for (const group of groups) {
    const cluster = clusterOf(group.live.api, context);
    for (const release of installedReleases(group).filter((it) => group.live.releases.get(it)?.hasDeleteHook)) {
      if (context.forced("finalizers")) {
        hasSkipped = (await skipFailedHooks(cluster, release, context)) || hasSkipped;
        continue;
      }
      const failed = failedHooks((await loadRevision(cluster.client, release))?.revision ?? {});
      if (failed.length > 0) throw new UnwindError(await hookBlocker(cluster, release, failed));
    }
  }
  return hasSkipped;
}
