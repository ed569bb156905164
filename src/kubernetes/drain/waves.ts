/** Sorts objects into the waves of a drain, by their kind and finalizers. */
import type { Kind } from "../client/discovery.js";
import { CLAIM, CRD, isCustom, isKind, NAMESPACE, POD, VOLUME, type KindName } from "../objects/kinds.js";
import type { KubeObject } from "../objects/objects.js";

/** In order. Each wave is gone before the next begins, and all before the operators that serve them. */
export const WAVES = ["resources", "held", "claims", "nodes", "last"] as const;

export type Wave = (typeof WAVES)[number];

export const WAVE_TITLES: Readonly<Record<Wave, string>> = {
  resources: "custom resources and load balancers",
  held: "other objects with finalizers",
  claims: "claims, after the workloads that mount them",
  nodes: "node pools",
  last: "what installs or runs operators",
};

/** They guard data or order, and the control plane itself clears them, so no force removes them. */
const BUILT_IN_FINALIZER =
  /^(kubernetes\.io\/pvc?-protection|foregroundDeletion|orphan|batch\.kubernetes\.io\/job-tracking)$/;

/** The finalizers that stand for a controller's cleanup. */
export const cleanupFinalizersOf = ({ finalizers }: Pick<KubeObject, "finalizers">): string[] =>
  finalizers.filter((finalizer) => !BUILT_IN_FINALIZER.test(finalizer));

/** These have a load balancer, whether or not a finalizer says so. */
export const isIngressOrGateway = ({ group, name }: KindName): boolean =>
  (group === "networking.k8s.io" && name === "Ingress") ||
  (group === "gateway.networking.k8s.io" && name === "Gateway");

/** Karpenter's kinds, in the order in which they can go; undefined for any other. */
export function nodeRankOf({ group, name }: KindName): number | undefined {
  if (group === "karpenter.sh") return /^(NodePool|Provisioner)$/.test(name) ? 0 : 1;
  return /^(karpenter\.|eks\.amazonaws\.com$)/.test(group) && name.endsWith("NodeClass") ? 2 : undefined;
}

/** Deleting one uninstalls what it installed, which may be an operator that is still needed. */
export const isInstaller = ({ group, name }: KindName): boolean =>
  /(^operators\.coreos\.com|\.toolkit\.fluxcd\.io|^helm\.cattle\.io|^pkg\.crossplane\.io)$/.test(group) ||
  (group === "argoproj.io" && /^(Application|ApplicationSet|AppProject|ArgoCD)$/.test(name));

/** No wave deletes these, not even as the owner of a target. */
export const isNeverDrained = (kind: KindName): boolean =>
  [NAMESPACE, CRD, VOLUME, { group: "", name: "Node" }].some((other) => isKind(kind, other));

const CLOUD_GROUP = /\.(services\.k8s\.aws|cnrm\.cloud\.google\.com|upbound\.io|(aws|gcp|azure)\.crossplane\.io)$/;
const CLOUD_CONFIGURATION = /^(Cluster)?ProviderConfig(Usage)?$|^(StoreConfig|ConfigConnector(Context)?)$/;
const CLOUD_FINALIZER =
  /\.services\.k8s\.aws|^(finalizer\.managedresource|(finalizer|composite)\.apiextensions)\.crossplane\.io$|^(cnrm\.cloud\.google|serviceoperator\.azure)\.com\//;

/** A kind of ACK, Crossplane or Config Connector whose objects are cloud resources. */
export const isCloudKind = ({ group, name, categories = [] }: Kind): boolean =>
  (CLOUD_GROUP.test(group) && !CLOUD_CONFIGURATION.test(name)) ||
  (categories.includes("crossplane") && categories.includes("managed")) ||
  categories.some((category) => category === "claim" || category === "composite");

/** Deleting it deletes something in a cloud, such as a database. */
export const isCloudResource = ({ kind, finalizers }: KubeObject): boolean =>
  isCloudKind(kind) || finalizers.some((finalizer) => CLOUD_FINALIZER.test(finalizer));

/** Undefined for what needs no help, and simply goes with its namespace or CRD. */
export function waveOf(object: KubeObject, isLoadBalancer: boolean): Wave | undefined {
  const { kind } = object;
  if (isNeverDrained(kind)) return undefined;
  if (isKind(kind, CLAIM)) return "claims";
  if (nodeRankOf(kind) !== undefined) return "nodes";
  if (isLoadBalancer || isIngressOrGateway(kind) || isCloudResource(object)) return "resources";
  if (cleanupFinalizersOf(object).length === 0) return undefined;
  if (isInstaller(kind) || isKind(kind, POD) || kind.group === "apps") return "last";
  return isCustom(kind) ? "resources" : "held";
}
