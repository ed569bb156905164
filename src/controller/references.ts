/** From what a policy names to what the cluster serves. */
import { UnwindError } from "../core/errors.js";
import { suggest } from "../core/text.js";
import { findKind, groupOf, type Discovery, type Kind } from "../kubernetes/client/discovery.js";
import { isCustom } from "../kubernetes/objects/kinds.js";
import { describe, type Address } from "../kubernetes/objects/objects.js";
import type { Reference } from "./policy.js";

type Place = Omit<Reference, "name"> & { readonly name?: string; readonly allNamespaces?: boolean };

export const describeReference = ({ kind, namespace, name = "*" }: Place): string =>
  describe({ kind: { group: "", name: kind }, namespace, name });

export const invalid = (object: string, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "policy-invalid", object, cause, next });

/** Undefined while its CRD is missing, so that no such object can exist. The version doesn't matter. */
export function kindOf(discovery: Discovery, place: Place): Kind | undefined {
  const [group, object] = [groupOf(place.apiVersion), describeReference(place)];
  const kind = findKind(discovery, group, place.kind);
  if (kind) {
    const isPlaced = place.namespace !== undefined || place.allNamespaces === true;
    if (kind.namespaced === isPlaced) return kind;
    throw kind.namespaced
      ? invalid(object, "its kind is namespaced", "Give its namespace.")
      : invalid(object, "its kind has no namespaces", "Leave the namespace out.");
  }
  const api = discovery.unavailable.find((name) => name.slice(name.indexOf(".") + 1) === group);
  if (api) {
    const cause = `APIService ${api} doesn't answer, so there is no telling whether it exists`;
    throw new UnwindError({ code: "kubernetes-api-unavailable", object, cause, next: "Mend the Service behind it." });
  }
  if (isCustom({ group, name: place.kind })) return undefined;
  const known = discovery.kinds.filter((it) => it.group === group).map(({ name }) => name);
  throw invalid(object, `${place.apiVersion} has no such kind`, suggest(place.kind, known));
}

export function addressOf(discovery: Discovery, reference: Reference): Address | undefined {
  const kind = kindOf(discovery, reference);
  return kind && { kind, namespace: reference.namespace, name: reference.name };
}
