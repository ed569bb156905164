/** What uninstalling a Helm release does, read from the revision that Helm stores in the cluster. */
import type { StackView } from "../../../core/provider/provider.js";
import { providerEnv, textAt } from "../../../core/state/properties.js";
import { providerOf, resourcesOf, type Resource } from "../../../core/state/state.js";
import type { Client } from "../../../kubernetes/client/client.js";
import type { Cluster } from "../../../kubernetes/client/discovery.js";
import { CLAIM, isContainer, isKind } from "../../../kubernetes/objects/kinds.js";
import { keyOf } from "../../../kubernetes/objects/objects.js";
import { RELEASE_TYPE, type HelmRelease, type Recorded, type RecordedObject } from "../state/recorded-objects.js";
import { deleteHooksOf, documentsOf, loadRevision, type Revision } from "./helm-revision.js";
import { matchLiveObjects, whyUnreadable } from "./live-objects.js";

export interface StoredRelease {
  /** Undefined where Helm's storage can't be read: without the right to, or with its `sql` or `memory` driver. */
  readonly installed?: boolean;
  /** Why it can't be read. */
  readonly reason?: string;
  /** Whether it runs a hook when uninstalled. Undefined where that is unknown. */
  readonly hasDeleteHook?: boolean;
  /** It has a delete hook, and a claim or a load balancer that a drain would delete before that hook has run. */
  readonly hookNeedsItsObjects: boolean;
}

/** What a drain deletes though it has no finalizer: a claim, or a way in from outside. */
const DRAINED = /claimName:|volumeClaimTemplates:|kind: ["']?(PersistentVolumeClaim|Ingress)\b|type: ["']?LoadBalancer/;

/** Helm's own time-out, which ignores the engine's. The provider reads it from the outputs. */
export function withDeleteTimeout(resource: Resource, seconds: number): Resource {
  return resource.type === RELEASE_TYPE
    ? { ...resource, outputs: { ...resource.outputs, timeout: seconds } }
    : resource;
}

/** Reads each release's revision. The `recorded` that it returns has a release's objects as Helm itself sees them. */
export async function readReleases(
  cluster: Cluster,
  recorded: Recorded,
  stack: Pick<StackView, "state" | "env">,
): Promise<{ recorded: Recorded; releases: Map<HelmRelease, StoredRelease> }> {
  async function readOne(release: HelmRelease): Promise<[StoredRelease, RecordedObject[]]> {
    const objects = recorded.objects.filter((it) => it.release === release);
    const { revision, ...stored } = await readRevision(cluster.client, release, driverOf(release, stack));
    if (revision) {
      const hooks = deleteHooksOf(revision);
      const hookNeedsItsObjects =
        hooks.length > 0 && [revision, ...hooks].some((it) => DRAINED.test(it.manifest ?? ""));
      return [
        { ...stored, hasDeleteHook: hooks.length > 0, hookNeedsItsObjects },
        storedObjects(revision, release, objects),
      ];
    }
    // Without the revision, the live annotations are the best guess, and a release with claims is assumed to have a hook.
    const { same } = await matchLiveObjects(cluster, objects);
    const kept = new Set(same.filter(({ helmPolicy }) => helmPolicy !== undefined).map(({ record }) => record));
    const guessed = objects.map((it) => (kept.has(it) ? { ...it, onDestroy: "retained" as const } : it));
    if (stored.installed === false) return [{ ...stored, hasDeleteHook: false, hookNeedsItsObjects: false }, guessed];
    const hasClaims = objects.some(({ kind }) => isKind(kind, CLAIM) || kind.name === "StatefulSet");
    return [{ ...stored, hookNeedsItsObjects: hasClaims }, guessed];
  }

  const read = await Promise.all(
    recorded.releases.map(async (release) => [release, ...(await readOne(release))] as const),
  );
  const objects = [...recorded.objects.filter(({ release }) => !release), ...read.flatMap(([, , found]) => found)];
  return { recorded: { ...recorded, objects }, releases: new Map(read.map(([release, stored]) => [release, stored])) };
}

function driverOf({ resource }: HelmRelease, { state, env }: Pick<StackView, "state" | "env">): string | undefined {
  const provider = resourcesOf(state).find(({ urn }) => urn === providerOf(resource));
  const settings = provider?.inputs?.helmReleaseSettings;
  const configured = textAt(settings, "driver") ?? /"driver":\s*"(\w+)"/.exec(textAt(settings) ?? "")?.[1];
  return configured ?? (provider ? providerEnv(provider, env) : env).PULUMI_K8S_HELM_DRIVER;
}

async function readRevision(
  client: Client,
  release: HelmRelease,
  driver = "secret",
): Promise<Pick<StoredRelease, "installed" | "reason"> & { revision?: Revision }> {
  if (/^(sql|memory)$/i.test(driver)) return { reason: `Helm's ${driver} driver stores releases outside the cluster` };
  try {
    const stored = await loadRevision(client, release);
    return { installed: stored !== undefined, revision: stored?.revision };
  } catch (error) {
    client.signal.throwIfAborted();
    // A parser's message quotes its input, and a revision holds the chart's secrets.
    const cause = error instanceof SyntaxError ? new Error("a revision is not valid JSON") : error;
    return { reason: whyUnreadable("Helm's releases", cause) };
  }
}

/**
 * Helm uninstalls by its stored manifest, whatever the state or the live objects say. It skips an object that has the
 * policy annotation there, with any value. Only the items of a `List` are taken from the state.
 */
function storedObjects(revision: Revision, release: HelmRelease, inState: readonly RecordedObject[]): RecordedObject[] {
  const { resource } = release;
  const documents = documentsOf(revision.manifest);
  const stored = documents
    .filter(({ name }) => name)
    .map(({ kind, namespace = release.namespace, name = "", isKept }): RecordedObject => ({
      resource,
      release,
      onDestroy: isKept || resource.retainOnDelete ? "retained" : "deleted",
      kind,
      namespace: isContainer({ kind }) ? undefined : namespace,
      name,
    }));
  const keys = new Set(stored.map(keyOf));
  const hasList = documents.some(({ kind }) => kind.name.endsWith("List"));
  return [...stored, ...inState.filter((it) => hasList && !keys.has(keyOf(it)))];
}
