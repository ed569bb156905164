/** What a `delete` or `drain` step would delete now. */
import { UnwindError } from "../core/errors.js";
import { resourceOf, type Cluster } from "../kubernetes/client/discovery.js";
import { CRD, isKind, isSystemNamespace, NAMESPACE } from "../kubernetes/objects/kinds.js";
import {
  describe,
  list,
  getObject,
  objectOf,
  readMetadata,
  type KubeObject,
  type Manifest,
  type Named,
} from "../kubernetes/objects/objects.js";
import { POLICY } from "./names.js";
import type { PolicyStep } from "./policy.js";
import { invalidPolicy, kindOf } from "./references.js";
import type { TargetContext } from "./context.js";

export type TargetReference = NonNullable<PolicyStep["delete"]>;
type Selector = NonNullable<TargetReference["selector"]>;

const LABEL_KEY = /^[-\w./]+$/;

export function selectorText({ matchLabels = {}, matchExpressions = [] }: Selector): string {
  // A CRD can't check the keys of a map, and one with a comma would read as more of the selector.
  const invalidKey = Object.keys(matchLabels).find((key) => !LABEL_KEY.test(key));
  if (invalidKey !== undefined)
    throw invalidPolicy("the selector", `"${invalidKey.slice(0, 80)}" is not a valid label key`, "Correct it.");
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator.endsWith("In") === values.length > 0) {
      return values.length > 0
        ? `${key} ${operator.toLowerCase()} (${values.join()})`
        : `${operator === "Exists" ? "" : "!"}${key}`;
    }
    throw invalidPolicy(
      "the selector",
      `the values of ${key} don't fit ${operator}`,
      "Give values to In and NotIn alone.",
    );
  });
  return [...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`), ...expressions].join();
}

export const targetReferencesOf = (step: PolicyStep): TargetReference[] =>
  step.delete
    ? [step.delete]
    : (step.drain?.namespaces ?? []).map((name) => ({ apiVersion: "v1", kind: "Namespace", name }));

export async function findMatches(
  cluster: Cluster,
  { name, selector, ...place }: TargetReference,
): Promise<[KubeObject, Manifest][]> {
  const kind = kindOf(cluster, { ...place, name });
  if (!kind) return [];
  const { namespace } = place;
  const pair = (manifest: Manifest): [KubeObject, Manifest] => [objectOf(kind, manifest), manifest];
  if (selector) return list(cluster.client, kind, { namespace, labelSelector: selectorText(selector) }, pair);
  const manifest = await readMetadata(cluster.client, { kind, namespace, name: name! });
  return manifest ? [pair(manifest)] : [];
}

/** Throws if a target is a system namespace or a part of the controller. The policy itself is never a target. */
export async function targetsOf(context: TargetContext, step: PolicyStep): Promise<KubeObject[]> {
  const { cluster, policy } = context;
  const found = await Promise.all(targetReferencesOf(step).map((target) => findMatches(cluster, target)));
  const targets = found.flat().filter(([{ uid }]) => uid !== policy.metadata.uid);
  for (const [object, { metadata }] of targets) {
    if (isKind(object.kind, NAMESPACE) && isSystemNamespace(object.name)) {
      throw invalidPolicy(
        describe(object),
        "a cluster can't do without it, so it is never deleted",
        "Narrow the step.",
      );
    }
    await refuseSelfDeletion(context, object, metadata.labels);
  }
  return targets.map(([object]) => object);
}

/** Throws if the object is a part of this controller. Deleting it would leave the teardown unfinished. */
export async function refuseSelfDeletion(
  { controller, cluster }: TargetContext,
  object: Named,
  labels?: Manifest["metadata"]["labels"],
): Promise<void> {
  const looksOwn =
    (isKind(object.kind, NAMESPACE) && object.name === controller.namespace) ||
    (isKind(object.kind, CRD) && object.name === resourceOf(POLICY)) ||
    (labels?.["app.kubernetes.io/name"] === "pulumi-unwind" && labels["app.kubernetes.io/component"] === "controller");
  if (!looksOwn) return;
  if (
    (await getObject(cluster.client, { kind: NAMESPACE, name: controller.namespace }))?.uid !== controller.namespaceUid
  )
    return;
  throw new UnwindError({
    code: "policy-self",
    object: describe(object),
    cause: "the controller itself would go with it, and the teardown could not finish",
    next: "Leave it out of the policy, or run the controller elsewhere.",
  });
}
