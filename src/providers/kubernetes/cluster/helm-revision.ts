/** Reads and writes the revision that Helm stores for a release, in a Secret or a ConfigMap. */
import { gunzipSync, gzipSync } from "node:zlib";
import { parse } from "yaml";
import { textAt, valueAt } from "../../../core/state/properties.js";
import type { Client } from "../../../kubernetes/client/client.js";
import { groupOf } from "../../../kubernetes/client/discovery.js";
import { CONFIG_MAP, SECRET, type KindName } from "../../../kubernetes/objects/kinds.js";
import { list, mergePatch, read, type Address, type Manifest } from "../../../kubernetes/objects/objects.js";
import type { HelmRelease } from "../state/recorded-objects.js";
import { HELM_POLICY } from "./live-objects.js";

export interface Hook {
  readonly name?: string;
  readonly kind?: string;
  readonly events?: readonly string[];
  readonly manifest?: string;
  readonly last_run?: { readonly phase?: string };
}

/** Fields that aren't named here are carried along. They hold the chart's secrets, so never print a revision. */
export interface Revision {
  readonly manifest?: string;
  readonly hooks?: readonly Hook[];
}

export interface StoredRevision {
  readonly address: Address;
  readonly resourceVersion?: string;
  readonly revision: Revision;
}

/** One object of a stored manifest. */
export interface Document {
  readonly text: string;
  readonly apiVersion: string;
  readonly kind: KindName;
  readonly namespace?: string;
  readonly name?: string;
  /** It has the annotation by which Helm leaves it. */
  readonly isKept: boolean;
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

export async function loadRevision(client: Client, release: HelmRelease): Promise<StoredRevision | undefined> {
  const address = await findRevision(client, release);
  const stored = address && (await read<Manifest & { data?: { release?: string } }>(client, address));
  if (!stored) return undefined;
  const encoded = stored.data?.release ?? "";
  const packed = address.kind === SECRET ? Buffer.from(encoded, "base64").toString() : encoded;
  const revision = JSON.parse(gunzipSync(Buffer.from(packed, "base64")).toString()) as Revision;
  return { address, resourceVersion: stored.metadata.resourceVersion, revision };
}

/** Fails with status 409 if Helm has written it since it was loaded. */
export async function saveRevision(
  client: Client,
  { address, resourceVersion, revision }: StoredRevision,
): Promise<void> {
  const packed = gzipSync(JSON.stringify(revision)).toString("base64");
  const release = address.kind === SECRET ? Buffer.from(packed).toString("base64") : packed;
  await mergePatch(client, address, { metadata: { resourceVersion }, data: { release } });
}

export const deleteHooksOf = ({ hooks }: Revision): Hook[] =>
  (hooks ?? []).filter(({ events }) => events?.some((event) => event.endsWith("-delete")));

/** Top-level fields that may run to megabytes, and that identify nothing. Parsing a chart's CRDs would take seconds. */
const BODY = /^(spec|data|binaryData|stringData):.*\n(?:(?:[ \t#].*)?\r?\n)*/gm;

export function documentsOf(manifest = ""): Document[] {
  return manifest.split(/^---.*$/m).flatMap((text) => {
    // An alias may refer to an anchor in a field that was left out.
    const head = /:\s+\*\w/.test(text) ? text : `${text}\n`.replace(BODY, "");
    const object: unknown = parse(head, { uniqueKeys: false, schema: "failsafe", logLevel: "silent" });
    const [apiVersion, kind] = [textAt(object, "apiVersion"), textAt(object, "kind")];
    if (!apiVersion || !kind) return [];
    return {
      text,
      apiVersion,
      kind: { group: groupOf(apiVersion), name: kind },
      namespace: textAt(object, "metadata", "namespace")?.replace(/^(null|~)$/, "") || undefined,
      name: textAt(object, "metadata", "name"),
      isKept: valueAt(object, "metadata", "annotations", HELM_POLICY) !== undefined,
    };
  });
}
