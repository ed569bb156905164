/**
 * What a connection may do, and which of a stack's objects that comes from. Those are:
 *
 * - the service account that it logs in as, with its token's Secret and its namespace;
 * - the `aws-auth` ConfigMap that maps its IAM identity;
 * - the bindings and roles by which it may delete its objects, unless bindings that stay allow the same.
 */
import { groupBy } from "../../../core/collections/groups.js";
import { textAt } from "../../../core/state/properties.js";
import type { Client } from "../../../kubernetes/client/client.js";
import { findKind, type Cluster, type Kind } from "../../../kubernetes/client/discovery.js";
import { CONFIG_MAP, isKind, NAMESPACE } from "../../../kubernetes/objects/kinds.js";
import { keyOf, list, read, type Manifest, type Named } from "../../../kubernetes/objects/objects.js";
import { isOwnable, type RecordedObject } from "../state/recorded-objects.js";
import { containingNamespace } from "./live-objects.js";

interface User {
  readonly username?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

interface Binding extends Manifest {
  readonly roleRef: { readonly kind: string; readonly name: string };
  readonly subjects?: readonly { kind: string; name: string; namespace?: string }[];
}

interface Role extends Manifest {
  readonly rules?: readonly Partial<Record<"verbs" | "apiGroups" | "resources" | "resourceNames", string[]>>[] | null;
}

/** A binding of our user, with its role. */
interface Grant {
  readonly objects: readonly [binding: Named, role: Named];
  readonly allowsDeleting: (kind: Kind, namespace?: string) => boolean;
}

const RBAC = "rbac.authorization.k8s.io";

/** A review changes nothing. Undefined where the server doesn't answer it. */
async function review<T>(client: Client, group: string, kind: string, spec?: object): Promise<T | undefined> {
  const request = { method: "POST", path: `/apis/${group}/v1/${kind.toLowerCase()}s` } as const;
  const answer = await client
    .request<{ status?: T }>({ ...request, body: { apiVersion: `${group}/v1`, kind, spec } })
    .catch(() => void client.signal.throwIfAborted());
  return answer?.status;
}

/** Without a name, it asks about all objects of the kind. */
export async function reviewAccess(
  client: Client,
  verb: string,
  { kind, namespace, name }: { readonly kind: Kind; readonly namespace?: string; readonly name?: string },
): Promise<{ allowed: boolean; reason?: string } | undefined> {
  // A request for a namespace counts as one within it.
  const within = isKind(kind, NAMESPACE) ? name : namespace;
  const resourceAttributes = { verb, group: kind.group, resource: kind.plural, namespace: within, name };
  type Status = { allowed: boolean; reason?: string; evaluationError?: string };
  const status = await review<Status>(client, "authorization.k8s.io", "SelfSubjectAccessReview", {
    resourceAttributes,
  });
  return status?.evaluationError && !status.allowed ? undefined : status;
}

/** Of the `candidates`, those that this connection needs in order to delete its `own` objects. */
export async function findAccessObjects(
  cluster: Cluster,
  own: readonly RecordedObject[],
  candidates: readonly RecordedObject[],
): Promise<RecordedObject[]> {
  const going = candidates.filter((it) => isOwnable(it) || (it.onDestroy === "patched" && !it.resource.retainOnDelete));
  const user = (await review<{ userInfo?: User }>(cluster.client, "authentication.k8s.io", "SelfSubjectReview"))
    ?.userInfo;
  if (!user || user.groups?.includes("system:masters")) return [];

  const byKey = new Map(
    going.filter(isOwnable).map((it) => [keyOf({ ...it, namespace: containingNamespace(cluster, it) }), it]),
  );
  /** The entries that delete this object: its own, and its namespace's. */
  const deleting = (object: Named): RecordedObject[] =>
    [object, { kind: NAMESPACE, name: object.namespace ?? "" }].flatMap((it) => byKey.get(keyOf(it)) ?? []);
  const mayGrant = going.some(({ kind }) => kind.group === RBAC);
  const needed = mayGrant
    ? await neededGrants(cluster, user, own, (grant) => grant.objects.flatMap(deleting).length > 0)
    : [];
  return [
    ...new Set([
      ...loginObjects(cluster.client, user).flatMap(deleting),
      ...needed.flatMap(({ objects }) => objects.flatMap(deleting)),
      ...going.filter((record) => mapsIamIdentity(record, user)),
    ]),
  ];
}

function loginObjects({ connection }: Client, { username = "" }: User): Named[] {
  const [, namespace, name] = /^system:serviceaccount:(.+):(.+)$/.exec(username) ?? [];
  if (!name) return [];
  // A long-lived token names the Secret that it is kept in, and is valid only while that exists.
  const claims = Buffer.from(connection.access.user.token?.split(".")[1] ?? "", "base64url").toString();
  const secret = /serviceaccount\/secret\.name":"([^"]+)"/.exec(claims)?.[1];
  return [
    { kind: { group: "", name: "ServiceAccount" }, namespace, name },
    ...(secret ? [{ kind: { group: "", name: "Secret" }, namespace, name: secret }] : []),
  ];
}

function mapsIamIdentity({ kind, namespace, name, resource }: RecordedObject, { extra }: User): boolean {
  if (!isKind(kind, CONFIG_MAP) || namespace !== "kube-system" || name !== "aws-auth") return false;
  const mappings = ["mapRoles", "mapUsers"].map((key) => textAt(resource.inputs, "data", key) ?? "").join("\n");
  const arns = mappings.match(/arn:[^\s"',]+/g) ?? [];
  return arns.some((arn) => extra?.canonicalArn?.includes(arn));
}

/** The grants that go, and that allow deleting some kind in some namespace which no other grant does. */
async function neededGrants(
  cluster: Cluster,
  user: User,
  own: readonly RecordedObject[],
  goes: (grant: Grant) => boolean,
): Promise<Grant[]> {
  const places = groupBy(own.filter(isOwnable), (it) => keyOf({ ...it, name: "" })).flatMap(([record]) => {
    const kind = findKind(cluster, record.kind.group, record.kind.name);
    return kind ? { kind, namespace: containingNamespace(cluster, record) } : [];
  });
  const grants = await grantsOf(cluster, user, new Set(places.map(({ namespace }) => namespace)).add(undefined));
  const needed = places.map(async (place) => {
    const allowing = grants.filter((grant) => grant.allowsDeleting(place.kind, place.namespace));
    if (allowing.length === 0 || !allowing.every(goes)) return [];
    // An authorizer that is asked before RBAC may allow it too.
    return (await reviewAccess(cluster.client, "delete", place))?.reason?.startsWith("RBAC") ? allowing : [];
  });
  return (await Promise.all(needed)).flat();
}

/** None where they can't be read. The namespace `undefined` stands for the cluster's own bindings. */
async function grantsOf(cluster: Cluster, user: User, namespaces: ReadonlySet<string | undefined>): Promise<Grant[]> {
  const { client } = cluster;
  const isOurs = ({ subjects, metadata }: Binding): boolean =>
    (subjects ?? []).some(({ kind, name, namespace = metadata.namespace }) =>
      kind === "Group"
        ? user.groups?.includes(name)
        : user.username === (kind === "User" ? name : `system:serviceaccount:${namespace}:${name}`),
    );

  async function grantOf(kind: Kind, { metadata: { namespace, name }, roleRef }: Binding): Promise<Grant[]> {
    const roleKind = findKind(cluster, RBAC, roleRef.kind);
    if (!roleKind) return [];
    const role = { kind: roleKind, namespace: roleKind.namespaced ? namespace : undefined, name: roleRef.name };
    const rules = (await read<Role>(client, role))?.rules ?? [];
    const has = (values: readonly string[] = [], value: string): boolean =>
      values.includes("*") || values.includes(value);
    const allowsDeleting: Grant["allowsDeleting"] = ({ group, plural }, within) =>
      (!namespace || namespace === within) &&
      rules.some((it) => has(it.verbs, "delete") && has(it.apiGroups, group) && has(it.resources, plural));
    return [{ objects: [{ kind, namespace, name }, role], allowsDeleting }];
  }

  const lists = [...namespaces].map(async (namespace) => {
    const kind = findKind(cluster, RBAC, namespace ? "RoleBinding" : "ClusterRoleBinding");
    if (!kind) return [];
    const bindings = await list(client, kind, { namespace, whole: true }, (it: Binding) =>
      isOurs(it) ? it : undefined,
    );
    return (await Promise.all(bindings.map((binding) => grantOf(kind, binding)))).flat();
  });
  return Promise.all(lists).then(
    (all) => all.flat(),
    () => (client.signal.throwIfAborted(), []),
  );
}
