// What each resource of a scenario is on the servers.

/** Names that the whole server shares start with the copy's prefix. */
const GLOBAL = ["namespace", "clusterRole", "webhook", "realm"];

export const nameOf = (prefix, { id, kind }) => (GLOBAL.includes(kind) ? `${prefix}-${id}` : id);

/** The name of the namespace or realm that a resource is in. */
export const containerOf = (prefix, resource) => `${prefix}-${resource.in ?? "outside"}`;

export const finalizerOf = (prefix) => `example.com/${prefix}`;

/** No pod starts on the test cluster, so nothing is awaited. */
const annotations = { "pulumi.com/skipAwait": "true" };
const ports = [{ port: 443 }];

const BODIES = {
  namespace: () => ({ apiVersion: "v1", kind: "Namespace" }),
  clusterRole: () => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole" }),
  configMap: () => ({ apiVersion: "v1", kind: "ConfigMap", data: { colour: "blue" } }),
  secret: () => ({ apiVersion: "v1", kind: "Secret", stringData: { password: "differential-secret" } }),
  service: () => ({ apiVersion: "v1", kind: "Service", metadata: { annotations }, spec: { clusterIP: "None", ports } }),
  loadBalancer: () => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { annotations },
    spec: { type: "LoadBalancer", allocateLoadBalancerNodePorts: false, ports },
  }),
  claim: () => ({
    apiVersion: "v1",
    kind: "PersistentVolumeClaim",
    metadata: { annotations },
    spec: { accessModes: ["ReadWriteOnce"], storageClassName: "none", resources: { requests: { storage: "1" } } },
  }),
  deployment: (app) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { annotations },
    spec: {
      replicas: 0,
      selector: { matchLabels: { app } },
      template: { metadata: { labels: { app } }, spec: { containers: [{ name: "main", image: "none" }] } },
    },
  }),
  webhook: () => ({ apiVersion: "admissionregistration.k8s.io/v1", kind: "ValidatingWebhookConfiguration" }),
};

/** Every Kubernetes object of a scenario is made here. */
export function manifest(kind, name, namespace) {
  const body = BODIES[kind](name);
  return { ...body, metadata: { ...body.metadata, name, ...(!GLOBAL.includes(kind) && { namespace }) } };
}

/** It has no rules, so the shared API server never calls it. */
export const webhook = (name, service) => ({
  ...manifest("webhook", name),
  webhooks: [
    { name: "check.example.com", clientConfig: { service }, sideEffects: "None", admissionReviewVersions: ["v1"] },
  ],
});

/** What a Helm release, a chart or a ConfigGroup holds. */
export const bundle = (name, namespace) => ["configMap", "service"].map((kind) => manifest(kind, name, namespace));
