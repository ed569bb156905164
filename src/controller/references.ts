/** Resolves the object references in a policy against the kinds that a cluster serves. */
import { UnwindError } from "../core/errors.js";
import { suggest } from "../core/text.js";
import { findKind, groupOf, type Cluster, type Discovery, type Kind } from "../kubernetes/client/discovery.js";
import { isCustom } from "../kubernetes/objects/kinds.js";
import { describe, getObject, type Address, type KubeObject } from "../kubernetes/objects/objects.js";
import type { Policy } from "./names.js";
import type { ObjectReference } from "./policy.js";

type PartialReference = Omit<ObjectReference, "name"> & { readonly name?: string; readonly allNamespaces?: boolean };

export const describeReference = ({ kind, namespace, name = "*" }: PartialReference): string =>
  describe({ kind: { group: "", name: kind }, namespace, name });

export const invalidPolicy = (object: string, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "policy-invalid", object, cause, next });

/** Undefined while the kind's CRD is missing, in which case no such object exists. The API version is ignored. */
export function kindOf(discovery: Discovery, reference: PartialReference): Kind | undefined {
  const [group, object] = [groupOf(reference.apiVersion), describeReference(reference)];
  const kind = findKind(discovery, group, reference.kind);
  if (kind) {
    const isPlaced = reference.namespace !== undefined || reference.allNamespaces === true;
    if (kind.namespaced === isPlaced) return kind;
    throw kind.namespaced
      ? invalidPolicy(object, "its kind is namespaced", "Give its namespace.")
      : invalidPolicy(object, "its kind has no namespaces", "Leave the namespace out.");
  }
  const api = discovery.unavailable.find((name) => name.slice(name.indexOf(".") + 1) === group);
  if (api) {
    const cause = `APIService ${api} doesn't answer, so there is no telling whether it exists`;
    throw new UnwindError({ code: "kubernetes-api-unavailable", object, cause, next: "Fix the Service behind it." });
  }
  if (isCustom({ group, name: reference.kind })) return undefined;
  const known = discovery.kinds.filter((it) => it.group === group).map(({ name }) => name);
  throw invalidPolicy(object, `${reference.apiVersion} has no such kind`, suggest(reference.kind, known));
}

export function addressOf(discovery: Discovery, reference: ObjectReference): Address | undefined {
  const kind = kindOf(discovery, reference);
  return kind && { kind, namespace: reference.namespace, name: reference.name };
}

export async function findTrigger(cluster: Cluster, policy: Policy): Promise<KubeObject | undefined> {
  const address = addressOf(cluster, policy.spec.trigger);
  return address && getObject(cluster.client, address);
}
