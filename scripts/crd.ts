/** The TeardownPolicy's CRD and reference. */
import { stringify } from "yaml";
import { z } from "zod";
import { POLICY } from "../src/controller/names.js";
import { deleteSchema, destroySchema, jobSchema, specSchema, statusSchema } from "../src/controller/policy.js";
import { resourceOf } from "../src/kubernetes/client/discovery.js";

/**
 * A structural schema has no `propertyNames`, and prunes unknown fields where JSON Schema would refuse them. The API
 * server drops an empty `properties`, for which Argo CD would show the CRD as out of sync for ever.
 */
function structural(schema: z.ZodType): object {
  const json = z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" });
  const isNoise = (key: string, value: unknown): boolean =>
    key === "propertyNames" ||
    (key === "properties" && JSON.stringify(value) === "{}") ||
    (typeof value === "number" && Math.abs(value) === Number.MAX_SAFE_INTEGER);
  return JSON.parse(JSON.stringify(json, (key, value: unknown) => (isNoise(key, value) ? undefined : value))) as object;
}

export function crdYaml(): string {
  const column = (name: string, jsonPath: string, more = {}): object => ({ name, type: "string", jsonPath, ...more });
  const openAPIV3Schema = {
    type: "object",
    description: "Runs steps when an object is deleted, and holds that object until they have succeeded.",
    required: ["spec"],
    properties: {
      // The name becomes part of a finalizer and a label.
      metadata: { type: "object", properties: { name: { type: "string", maxLength: 63 } } },
      spec: structural(specSchema),
      status: structural(statusSchema),
    },
  };
  const version = {
    name: POLICY.version,
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [
      column("Kind", ".spec.trigger.kind"),
      column("Trigger", ".spec.trigger.name"),
      column("Phase", ".status.phase"),
      column("Age", ".metadata.creationTimestamp", { type: "date" }),
      column("Message", ".status.message"),
    ],
    schema: { openAPIV3Schema },
  };
  const crd = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: resourceOf(POLICY),
      annotations: { "argocd.argoproj.io/sync-options": "Delete=false,Prune=false" },
    },
    spec: {
      group: POLICY.group,
      scope: "Cluster",
      names: { kind: POLICY.name, plural: POLICY.plural, singular: "teardownpolicy", shortNames: ["teardown"] },
      versions: [version],
    },
  };
  return `# Generated from src/controller/policy.ts by \`npm run generate\`.\n${stringify(crd, { lineWidth: 120, version: "1.1" })}`;
}

export function policyReference(): string {
  const schemas = { spec: specSchema, delete: deleteSchema, job: jobSchema, destroy: destroySchema };
  const rowOf = ([key, field]: [string, z.ZodType]): string[] => {
    const { data } = field.safeParse(undefined);
    const usual = typeof data === "string" || typeof data === "number" ? ` (\`${data}\`)` : "";
    return field.description ? [`| \`${key}\` | ${field.description}${usual} |`] : [];
  };
  return Object.entries(schemas)
    .map(([title, { shape }]) =>
      [
        `### \`${title}\`\n`,
        "| Key | Meaning (default) |",
        "| --- | --- |",
        ...Object.entries(shape).flatMap(rowOf),
      ].join("\n"),
    )
    .join("\n\n");
}
