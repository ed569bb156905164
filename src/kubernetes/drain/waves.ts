/** Sorts objects into the waves of a drain, by their kind and finalizers. */
import type { Kind } from "../client/discovery.js";
import { CLAIM, CRD, isCustom, isKind, NAMESPACE, POD, VOLUME, type KindName } from "../objects/kinds.js";
import type { KubeObject } from "../objects/objects.js";
import { OPERATORS, type ExternalResources } from "./operators.js";

/** In order. Each wave is gone before the next begins. Nodes go last, as every other cleanup needs pods. */
export const WAVES = ["resources", "held", "claims", "installers", "nodes"] as const;

export type Wave = (typeof WAVES)[number];

export const WAVE_TITLES: Readonly<Record<Wave, string>> = {
  resources: "custom resources and load balancers",
  held: "other objects with finalizers",
  claims: "claims, after the workloads that mount them",
  installers: "what installs or runs operators",
  nodes: "node pools",
};

/** They guard data or order, and the control plane itself clears them, so no force removes them. */
const BUILT_IN_FINALIZERS = new Set([
  "foregroundDeletion",
  "orphan",
  "kubernetes.io/pv-protection",
  "kubernetes.io/pvc-protection",
  "kubernetes.io/vac-protection",
  "batch.kubernetes.io/job-tracking",
  "networking.k8s.io/service-cidr-finalizer",
  "resource.kubernetes.io/delete-protection",
]);

/** The finalizers that stand for a controller's cleanup. */
export const cleanupFinalizersOf = ({ finalizers }: Pick<KubeObject, "finalizers">): string[] =>
  finalizers.filter((finalizer) => !BUILT_IN_FINALIZERS.has(finalizer));

const GATEWAY_API = "gateway.networking.k8s.io";

/** These have a load balancer, whether or not a finalizer says so. */
export const isIngressOrGateway = ({ group, name }: KindName): boolean =>
  (group === "networking.k8s.io" && name === "Ingress") || (group === GATEWAY_API && name === "Gateway");

/** A route goes before its Gateway, which a controller may not delete while routes are attached. */
export const isRoute = ({ group, name }: KindName): boolean => group === GATEWAY_API && name.endsWith("Route");

export const NODE_PROVISIONERS = OPERATORS.flatMap(({ nodes }) => nodes ?? []);

/** The kinds that stand for machines, in the order in which they can go; undefined for any other. */
export const nodeRankOf = (kind: KindName): number | undefined =>
  NODE_PROVISIONERS.map(({ rankOf }) => rankOf(kind)).find((rank) => rank !== undefined);

/** By its name, it runs or installs the controller that terminates nodes. */
export const isNodeController = ({ name }: { readonly name: string }): boolean =>
  NODE_PROVISIONERS.some(({ controller }) => controller.test(name));

export const isInstaller = (kind: KindName): boolean => OPERATORS.some(({ isInstaller }) => isInstaller?.(kind));

/** No wave deletes these, not even as the owner of a target. */
export const isNeverDrained = (kind: KindName): boolean =>
  [NAMESPACE, CRD, VOLUME, { group: "", name: "Node" }].some((other) => isKind(kind, other));

const EXTERNAL = OPERATORS.flatMap(({ external }) => external ?? []);

/** Its objects are cloud resources. */
export const isCloudKind = (kind: Kind): boolean => EXTERNAL.some((it) => it.isCloudResource && it.isKind?.(kind));

/** The entry by which this object may stand for something outside the cluster. */
export const externalResourcesOf = ({
  kind,
  finalizers,
}: Pick<KubeObject, "kind" | "finalizers">): ExternalResources | undefined =>
  EXTERNAL.find((it) => it.isKind?.(kind) || finalizers.some((finalizer) => it.finalizer?.test(finalizer)));

/** Undefined for what needs no help, and simply goes with its namespace or CRD. */
export function waveOf(object: KubeObject, isLoadBalancer: boolean): Wave | undefined {
  const { kind } = object;
  if (isNeverDrained(kind)) return undefined;
  if (isKind(kind, CLAIM)) return "claims";
  if (nodeRankOf(kind) !== undefined) return "nodes";
  if (isLoadBalancer || isIngressOrGateway(kind) || isRoute(kind) || externalResourcesOf(object)) return "resources";
  if (cleanupFinalizersOf(object).length === 0) return undefined;
  if (isInstaller(kind) || isKind(kind, POD) || kind.group === "apps") return "installers";
  return isCustom(kind) ? "resources" : "held";
}
