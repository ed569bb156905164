/**
 * What a scenario may say. A scenario is plain JSON, and a key that is left out means the simplest choice:
 *
 *   { "gzip": true,
 *     "stacks": [{ "name": "base", "resources": [
 *       { "id": "namespace1", "kind": "namespace" },
 *       { "id": "configmap2", "kind": "configMap", "in": "namespace1", "retainOnDelete": true }] }],
 *     "scars": [{ "kind": "remadeByHand", "resource": "configmap2" }] }
 *
 * Stacks and resources are listed in the order of their deploy, and refer only to earlier ones. A resource without `in`
 * lives in a namespace or realm that no stack owns.
 */

const object = { server: "kubernetes", container: "namespace" };

/** `weight` is how often a kind is drawn. `group` marks those that Pulumi records as a component. */
export const KINDS = {
  namespace: { server: "kubernetes", weight: 2 },
  clusterRole: { server: "kubernetes", weight: 2 },
  webhook: { server: "kubernetes", weight: 2 },
  configMap: { ...object, weight: 6 },
  secret: { ...object, weight: 2 },
  service: { ...object, weight: 2 },
  loadBalancer: { ...object, weight: 1 },
  claim: { ...object, weight: 1 },
  deployment: { ...object, weight: 1 },
  patch: { ...object, weight: 2 },
  release: { ...object, weight: 2 },
  chart: { ...object, weight: 1, group: true },
  configGroup: { ...object, weight: 2, group: true },
  realm: { server: "keycloak", weight: 1 },
  group: { server: "keycloak", container: "realm", weight: 5 },
  role: { server: "keycloak", container: "realm", weight: 3 },
  groupRoles: { server: "keycloak", container: "realm", weight: 6 },
  /** A dynamic resource that makes a file. */
  file: { weight: 2 },
  component: { weight: 2, group: true },
};

/** Kinds that make a Service with the resource's name. */
export const SERVING = ["service", "loadBalancer", "release", "chart", "configGroup"];

/** Kinds that can be made by hand, and so imported, read with `.get` or made anew. */
export const HAND_MADE = ["namespace", "clusterRole", "configMap", "realm", "group"];

/**
 * Kinds that may have `finalizer`, which a scripted operator clears a second after the delete, and `owner`, an earlier
 * ConfigMap or ClusterRole of the stack with which the garbage collector deletes them.
 */
export const SINGLE_OBJECTS = ["configMap", "secret", "service", "loadBalancer", "claim", "deployment"];

/** Without `provider`, a resource has an explicit provider that holds its own kubeconfig or password. */
export const PROVIDERS = {
  kubernetes: ["default", "default", "ambient", "secret", "file", "relative", "context", "limited", "namespaced"],
  keycloak: ["default", "ambient", "secret"],
};

/** The kinds of resource that each scar can be put on. One with no list is put on a stack. */
export const SCARS = {
  failedUp: undefined,
  unreadyUp: undefined,
  pendingCreate: undefined,
  locked: undefined,
  brokenIntegrity: undefined,
  projectRenamed: undefined,
  cutReplacement: ["namespace", "clusterRole", "configMap", "secret", "service"],
  cutDeleteBeforeReplace: ["configMap", "secret", "service"],
  deletedByHand: [...HAND_MADE, "secret", "service", "role", "release"],
  remadeByHand: HAND_MADE,
  bystander: ["namespace", "realm"],
  bystanderWebhook: SERVING,
  protectedLate: ["namespace", "configMap", "secret", "service", "realm", "group"],
};

export const resourcesOf = (scenario) => scenario.stacks.flatMap(({ resources }) => resources);

export const resourceOf = (scenario, id) => resourcesOf(scenario).find((resource) => resource.id === id);

/** The stack that a scar is on, or whose resource it is on. */
export const stackOf = (scenario, { stack, resource }) =>
  scenario.stacks.find(({ name, resources }) => name === stack || resources.some(({ id }) => id === resource));

export const scarsOf = (scenario, ...kinds) => (scenario.scars ?? []).filter(({ kind }) => kinds.includes(kind));
