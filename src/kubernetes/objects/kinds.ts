/** The built-in kinds that a drain names, and what tells them from the rest. */
import type { Kind } from "../client/discovery.js";

const kind = (group: string, name: string, plural: string, namespaced: boolean): Kind => ({
  group,
  version: "v1",
  name,
  plural,
  namespaced,
});

const ADMISSION = "admissionregistration.k8s.io";

export const NAMESPACE = kind("", "Namespace", "namespaces", false);
export const POD = kind("", "Pod", "pods", true);
export const SERVICE = kind("", "Service", "services", true);
export const SECRET = kind("", "Secret", "secrets", true);
export const CONFIG_MAP = kind("", "ConfigMap", "configmaps", true);
export const EVENT = kind("", "Event", "events", true);
export const CLAIM = kind("", "PersistentVolumeClaim", "persistentvolumeclaims", true);
export const VOLUME = kind("", "PersistentVolume", "persistentvolumes", false);
export const DISRUPTION_BUDGET = kind("policy", "PodDisruptionBudget", "poddisruptionbudgets", true);
export const ENDPOINT_SLICE = kind("discovery.k8s.io", "EndpointSlice", "endpointslices", true);
export const DEPLOYMENT = kind("apps", "Deployment", "deployments", true);
export const JOB = kind("batch", "Job", "jobs", true);
export const LEASE = kind("coordination.k8s.io", "Lease", "leases", true);
export const CRD = kind("apiextensions.k8s.io", "CustomResourceDefinition", "customresourcedefinitions", false);
export const API_SERVICE = kind("apiregistration.k8s.io", "APIService", "apiservices", false);
export const WEBHOOK_CONFIGURATIONS = [
  kind(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations", false),
  kind(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations", false),
];

export type KindName = Pick<Kind, "group" | "name">;

export const isKind = (one: KindName, other: KindName): boolean => one.name === other.name && one.group === other.group;

/** Deleting it deletes all that it holds. */
export const isContainer = ({ kind }: { readonly kind: KindName }): boolean =>
  isKind(kind, NAMESPACE) || isKind(kind, CRD);

/** Other groups under k8s.io, such as Gateway API and volume snapshots, come from CRDs. */
const BUILT_IN =
  /^(|apps|autoscaling|batch|policy|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|events|(flowcontrol|internal)\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage|storagemigration)\.k8s\.io)$/;

export const isCustom = ({ group }: KindName): boolean => !BUILT_IN.test(group);

export const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** Kubernetes refuses to delete some of these, and can't do without the others. */
export const isSystemNamespace = (name: string): boolean => name === "default" || name.startsWith("kube-");
