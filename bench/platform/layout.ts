/**
 * The workload `platform`: four stacks in three stages.
 *
 * - `operators` has two CRDs, and two namespaces with a Helm release each.
 * - `shop` and `tools` each have five namespaces, with a release and an instance of each CRD. Instances have a finalizer.
 * - `identity` has a realm with 100 groups.
 */
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { name: string; namespace?: string; uid?: string } & Record<string, unknown>;
  readonly [field: string]: unknown;
}

export interface ClusterPart {
  readonly name: string;
  readonly dependsOn: readonly string[];
  readonly namespaces: readonly string[];
  /** CRDs or their instances. */
  readonly objects: readonly Manifest[];
}

export interface Layout {
  /** Also the realm's name, and the start of every other. */
  readonly name: string;
  readonly group: string;
  /** In the order of a deploy. */
  readonly parts: readonly ClusterPart[];
}

export const GROUPS = 100;
export const KINDS = ["Queue", "Cache"];
export const IDENTITY = { name: "identity", dependsOn: ["shop", "tools"] };
export const pluralOf = (kind: string): string => `${kind.toLowerCase()}s`;

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, i) => make(i));

export function layoutOf(name: string): Layout {
  const group = `${name}.test`;
  const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object" } } } };
  const crds = KINDS.map((kind) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${pluralOf(kind)}.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind, plural: pluralOf(kind) },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  }));
  const apps = IDENTITY.dependsOn.map((part) => {
    const namespaces = times(5, (index) => `${name}-${part}-${index}`);
    const objects = namespaces.flatMap((namespace) =>
      KINDS.map((kind) => ({
        apiVersion: `${group}/v1`,
        kind,
        metadata: { namespace, name: kind.toLowerCase(), finalizers: [`${group}/cleanup`] },
      })),
    );
    return { name: part, dependsOn: ["operators"], namespaces, objects };
  });
  const namespaces = times(2, (index) => `${name}-operators-${index}`);
  return { name, group, parts: [{ name: "operators", dependsOn: [], namespaces, objects: crds }, ...apps] };
}

const RBAC = "rbac.authorization.k8s.io";

/** The 20 objects of each release. */
export const CHART: readonly Manifest[] = ["web", "worker"].flatMap((name): Manifest[] => {
  const [metadata, labels] = [{ name }, { app: name }];
  const pod = { metadata: { labels }, spec: { serviceAccountName: name, containers: [{ name, image: "none" }] } };
  const numbered = (kind: string, field: string) => (index: number) => ({
    apiVersion: "v1",
    kind,
    metadata: { name: `${name}-${index}` },
    [field]: { key: "value" },
  });
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    { apiVersion: `${RBAC}/v1`, kind: "Role", metadata, rules: [] },
    {
      apiVersion: `${RBAC}/v1`,
      kind: "RoleBinding",
      metadata,
      roleRef: { apiGroup: RBAC, kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", name }],
    },
    ...times(3, numbered("ConfigMap", "data")),
    ...times(2, numbered("Secret", "stringData")),
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports: [{ port: 80 }] } },
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { selector: { matchLabels: labels }, template: pod } },
  ];
});

/** Resolves to the chart's folder. */
export async function writeChart(dir: string): Promise<string> {
  const folder = join(dir, "chart");
  await mkdir(join(folder, "templates"), { recursive: true });
  await writeFile(join(folder, "Chart.yaml"), stringify({ apiVersion: "v2", name: "app", version: "1.0.0" }));
  await writeFile(join(folder, "templates/all.yaml"), CHART.map((it) => stringify(it)).join("---\n"));
  return folder;
}
