/** The TeardownPolicy. Its CRD and its reference are generated from these schemas; the API server does the checking. */
import { z } from "zod";
import { FORCE_WORDS } from "../core/errors.js";
import { NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";

const rules = (...pairs: [rule: string, message: string][]): Record<string, unknown> => ({
  "x-kubernetes-validations": pairs.map(([rule, message]) => ({ rule, message })),
});

const text = (maxLength: number, pattern?: RegExp): z.ZodString =>
  pattern ? z.string().max(maxLength).regex(pattern) : z.string().min(1).max(maxLength);
const label = text(63, NAMESPACE_NAME);
const objectName = text(253, /^[^\s\x2f%]*[^\s\x2f%.][^\s\x2f%]*$/);
const word = text(100, /^[A-Za-z0-9_][A-Za-z0-9_.-]*$/);
const duration = text(20, /^([0-9]{1,4}(h|m|s))+$/);

const kindShape = {
  apiVersion: text(300, /^([a-z0-9][-a-z0-9.]*\x2f)?v[a-z0-9]+$/),
  kind: text(63, /^[A-Z][A-Za-z0-9]*$/),
  namespace: label.optional(),
};
const reference = z.object({ ...kindShape, name: objectName });

const selector = z
  .object({
    matchLabels: z.record(z.string(), text(63, /^[-\w.]*$/)).optional(),
    matchExpressions: z
      .array(
        z.object({
          key: text(317, /^[-\w.\x2f]+$/),
          operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
          values: z
            .array(text(63, /^[-\w.]*$/))
            .max(100)
            .optional(),
        }),
      )
      .max(20)
      .optional(),
  })
  .meta(
    rules([
      "has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",
      "an empty selector would match everything: give a label",
    ]),
  );

export const deleteSchema = z
  .object({
    ...kindShape,
    apiVersion: kindShape.apiVersion.describe("With `kind`, what to delete"),
    namespace: kindShape.namespace.describe("Where, for a namespaced kind"),
    allNamespaces: z.boolean().optional().describe("In place of `namespace`, with a selector"),
    name: objectName.optional().describe("One object"),
    selector: selector.optional().describe("In place of `name`: `matchLabels`, `matchExpressions` or both"),
  })
  .meta(
    rules(
      ["has(self.name) != has(self.selector)", "give either name or selector"],
      [
        "!has(self.allNamespaces) || !self.allNamespaces || has(self.selector) && !has(self.__namespace__)",
        "allNamespaces goes with a selector, and without namespace",
      ],
    ),
  );

export const jobSchema = z.object({
  template: z
    .object({})
    .meta({ "x-kubernetes-preserve-unknown-fields": true })
    .describe(
      "A pod template. Its containers also get `UNWIND_POLICY` and `UNWIND_TRIGGER_KIND`, `_NAMESPACE`, `_NAME`",
    ),
  backoffLimit: z.int().min(0).max(100).default(0).describe("How often a failed pod is tried again"),
});

export const destroySchema = z.object({
  stack: text(200, /^[A-Za-z0-9_][A-Za-z0-9_.-]*(\x2f[A-Za-z0-9_.-]+)?$/).describe(
    "The environment: `dev` or `acme/dev`",
  ),
  secretName: objectName.describe("A Secret whose keys become the variables: backend, passphrase, cloud credentials"),
  configMapName: objectName
    .optional()
    .describe("A ConfigMap with the key `unwind.yaml`. Without it, the image must hold the config"),
  image: text(500, /^\S+$/).optional().describe("An image built on ours, in place of the chart's"),
  serviceAccountName: objectName.optional().describe("For a cloud role, or for rights in this cluster"),
  backupClaimName: objectName.optional().describe("A claim for state backups, which otherwise go with the pod"),
  only: z.array(word).min(1).max(100).optional().describe("As `--only`"),
  except: z.array(word).min(1).max(100).optional().describe("As `--except`"),
  remove: z.boolean().optional().describe("As `--remove`"),
  backoffLimit: z.int().min(0).max(100).default(2).describe("How often a failed pod is tried again"),
});

const step = z
  .object({
    name: label,
    delete: deleteSchema.optional(),
    drain: z.object({ namespaces: z.array(label).min(1).max(200) }).optional(),
    job: jobSchema.optional(),
    destroy: destroySchema.optional(),
  })
  .meta(
    rules([
      "[has(self.delete), has(self.drain), has(self.job), has(self.destroy)].exists_one(it, it)",
      "give exactly one of delete, drain, job and destroy",
    ]),
  );

export const DEFAULT_RELEASE_GRACE = "5s";

const IMMUTABLE = "it can't be changed, as the old trigger would stay held: make a new policy";

export const specSchema = z
  .object({
    trigger: reference
      .meta(rules(["self == oldSelf", IMMUTABLE]))
      .describe("The object whose deletion starts the steps: `apiVersion`, `kind`, `namespace`, `name`. It is fixed"),
    requires: z
      .array(reference.extend({ condition: word.optional() }))
      .max(50)
      .default([])
      .describe("Objects that must exist before the policy is armed, each perhaps with a `condition` that is `True`"),
    steps: z
      .array(step)
      .max(50)
      .default([])
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] })
      .describe("In order. Each has a `name`, and one of `delete`, `drain`, `job` and `destroy`"),
    timeout: duration
      .default("30m")
      .meta(rules(["duration(self) > duration('0s') && duration(self) <= duration('500h')", "give 1s to 500h"]))
      .describe("For each try of each step"),
    force: z.array(z.enum(FORCE_WORDS)).max(20).default([]).describe("The risks to accept, as for `--force`"),
    finalizerGrace: duration.default("10s").describe("What controllers get before `force: [finalizers]` acts"),
    dryRun: z.boolean().default(false).describe("Holds and deletes nothing, and lists in status what would go"),
    suspend: z.boolean().default(false).describe("Begins no further work, and goes on holding the trigger"),
    onPolicyDelete: z
      .enum(["Release", "Teardown"])
      .default("Release")
      .describe("When only the policy is deleted: `Release` lets the trigger go, and `Teardown` runs the steps"),
    releaseGrace: duration
      .optional()
      .describe(
        `How long a deleted policy waits for its trigger's deletion before \`Release\` (\`${DEFAULT_RELEASE_GRACE}\`)`,
      ),
    kubeconfigSecretRef: z
      .object({ name: objectName, key: word.default("kubeconfig") })
      .meta(rules(["self == oldSelf", IMMUTABLE]))
      .optional()
      .describe(
        "`name` and `key` (`kubeconfig`) of a Secret: the trigger and the targets are in that cluster. It is fixed",
      ),
  })
  .meta(
    rules(["has(self.kubeconfigSecretRef) == has(oldSelf.kubeconfigSecretRef)", `kubeconfigSecretRef: ${IMMUTABLE}`]),
  );

const [time, lines] = [z.string().meta({ format: "date-time" }), z.array(z.string()).optional()];
const span = { startedAt: time, finishedAt: time.optional(), notes: lines };

export const statusSchema = z.object({
  observedGeneration: z.int().optional(),
  phase: z.enum(["Waiting", "Armed", "DryRun", "Suspended", "Running", "Blocked", "Completed", "Released"]).optional(),
  message: z.string().optional(),
  warnings: lines,
  plan: lines.describe("What a dry run found"),
  triggerUID: z.string().optional().describe("The very object that the policy is armed for"),
  unarmedTriggerUID: z.string().optional().describe("A trigger that exists, and that the policy could not arm for"),
  missedTriggerUID: z.string().optional().describe("The last trigger that was deleted while the policy was not armed"),
  seen: lines.describe("The steps' kinds and targets that have ever been found"),
  run: z
    .object({
      triggerUID: z.string(),
      ...span,
      steps: z.array(z.object({ name: z.string(), ...span })),
      deferred: z
        .array(
          z.object({
            apiVersion: z.string(),
            kind: z.string(),
            namespace: z.string().optional(),
            name: z.string(),
            uid: z.string(),
          }),
        )
        .optional()
        .describe("What can't go before the trigger, and so goes after it"),
    })
    .optional()
    .describe("The teardown of the present trigger, or of the last one"),
  conditions: z
    .array(
      z.object({
        type: z.string(),
        status: z.enum(["True", "False"]),
        reason: z.string(),
        message: z.string(),
        observedGeneration: z.int(),
        lastTransitionTime: time,
      }),
    )
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] })
    .optional(),
});

export type PolicySpec = z.infer<typeof specSchema>;
export type PolicyStep = PolicySpec["steps"][number];
export type ObjectReference = PolicySpec["trigger"];
export type PolicyStatus = z.infer<typeof statusSchema>;
export type TeardownProgress = NonNullable<PolicyStatus["run"]>;
