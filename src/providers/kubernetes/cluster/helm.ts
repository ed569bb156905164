/** What uninstalling a Helm release does, read from the revision that Helm stores in the cluster. */
import { gunzipSync } from "node:zlib";
import { parse } from "yaml";
import type { StackView } from "../../../core/provider/provider.js";
import { providerEnv, textAt, valueAt } from "../../../core/state/properties.js";
import { providerOf, resourcesOf, type Resource } from "../../../core/state/state.js";
import type { Client } from "../../../kubernetes/client/client.js";
import { groupOf, type Cluster } from "../../../kubernetes/client/discovery.js";
import { CLAIM, CONFIG_MAP, isContainer, isKind, SECRET } from "../../../kubernetes/objects/kinds.js";
import { keyOf, list, read, type Address, type Manifest } from "../../../kubernetes/objects/objects.js";
import { RELEASE_TYPE, type HelmRelease, type Recorded, type RecordedObject } from "../state/recorded-objects.js";
import { HELM_POLICY, matchLiveObjects, whyUnreadable } from "./live-objects.js";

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

interface Revision {
  readonly manifest?: string;
  readonly hooks?: readonly { readonly events?: readonly string[]; readonly manifest?: string }[];
}

/** What a drain deletes though it has no finalizer: a claim, or a way in from outside. */
const DRAINED = /claimName:|volumeClaimTemplates:|kind: ["']?(PersistentVolumeClaim|Ingress)\b|type: ["']?LoadBalancer/;

/** Helm's own time-out, which ignores the engine's. The provider reads it from the outputs. */
export function withDeleteTimeout(resource: Resource, seconds: number): Resource {
  return resource.type === RELEASE_TYPE
    ? { ...resource, outputs: { ...resource.outputs, timeout: seconds } }
    : resource;
}

/** Where the newest revision is stored; undefined if neither a Secret nor a ConfigMap holds one. */
export async function findRevision(client: Client, { namespace, name }: HelmRelease): Promise<Address | undefined> {
  for (const kind of [SECRET, CONFIG_MAP]) {
    const query = { namespace, labelSelector: `owner=helm,name=${name}` };
    const revisions = await list(client, kind, query, ({ metadata }) => metadata);
    const newest = revisions.sort((a, b) => Number(a.labels?.version) - Number(b.labels?.version)).at(-1);
    if (newest) return { kind, namespace, name: newest.name };
  }
  return undefined;
}

/** Reads each release's revision. In the `recorded` that it returns, the objects that Helm keeps are `retained`. */
export async function readReleases(
  cluster: Cluster,
  recorded: Recorded,
  stack: Pick<StackView, "state" | "env">,
): Promise<{ recorded: Recorded; releases: Map<HelmRelease, StoredRelease> }> {
  const kept = new Set<RecordedObject>();

  async function readOne(release: HelmRelease): Promise<[HelmRelease, StoredRelease]> {
    const objects = recorded.objects.filter((it) => it.release === release && it.onDestroy === "deleted");
    const { revision, ...stored } = await readRevision(cluster.client, release, driverOf(release, stack));
    if (revision) {
      const keys = keptKeys(revision, release);
      objects.filter((it) => keys.has(keyOf(it))).forEach((it) => kept.add(it));
      const hooks = (revision.hooks ?? []).filter(({ events }) => events?.some((event) => event.endsWith("-delete")));
      const hookNeedsItsObjects =
        hooks.length > 0 && [revision, ...hooks].some((it) => DRAINED.test(it.manifest ?? ""));
      return [release, { ...stored, hasDeleteHook: hooks.length > 0, hookNeedsItsObjects }];
    }
    // Without the revision, the live annotations are the best guess, and a release with claims is assumed to have a hook.
    for (const { record, helmPolicy } of (await matchLiveObjects(cluster, objects)).same) {
      if (helmPolicy !== undefined) kept.add(record);
    }
    if (stored.installed === false) return [release, { ...stored, hasDeleteHook: false, hookNeedsItsObjects: false }];
    const hasClaims = objects.some(({ kind }) => isKind(kind, CLAIM) || kind.name === "StatefulSet");
    return [release, { ...stored, hookNeedsItsObjects: hasClaims }];
  }

  const releases = new Map(await Promise.all(recorded.releases.map(readOne)));
  const objects = recorded.objects.map((it) => (kept.has(it) ? { ...it, onDestroy: "retained" as const } : it));
  return { recorded: { ...recorded, objects }, releases };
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
    const address = await findRevision(client, release);
    const encoded = address && (await read<Manifest & { data?: { release?: string } }>(client, address))?.data?.release;
    if (!encoded) return { installed: address !== undefined };
    const packed = address.kind === SECRET ? Buffer.from(encoded, "base64").toString() : encoded;
    return { installed: true, revision: JSON.parse(gunzipSync(Buffer.from(packed, "base64")).toString()) as Revision };
  } catch (error) {
    client.signal.throwIfAborted();
    // A parser's message quotes its input, and a revision holds the chart's secrets.
    const cause = error instanceof SyntaxError ? new Error("a revision is not valid JSON") : error;
    return { reason: whyUnreadable("Helm's releases", cause) };
  }
}

/**
 * The `keyOf` of each object that an uninstall leaves. Helm goes by its stored manifest, not by the live object, and
 * skips an object that has the policy annotation with any value.
 */
function keptKeys({ manifest = "" }: Revision, release: HelmRelease): Set<string> {
  const documents = manifest.split(/^---.*$/m).filter((text) => text.includes(HELM_POLICY));
  const keys = documents
    .map((text): unknown => parse(text, { uniqueKeys: false, schema: "failsafe", logLevel: "silent" }))
    .filter((object) => valueAt(object, "metadata", "annotations", HELM_POLICY) !== undefined)
    .map((object) => {
      const kind = { group: groupOf(textAt(object, "apiVersion") ?? ""), name: textAt(object, "kind") ?? "" };
      const namespace = isContainer({ kind })
        ? undefined
        : (textAt(object, "metadata", "namespace") ?? release.namespace);
      return keyOf({ kind, namespace, name: textAt(object, "metadata", "name") ?? "" });
    });
  return new Set(keys);
}
