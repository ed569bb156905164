/**
 * EKS won't delete a cluster that still has node groups, Fargate profiles or capabilities. This file finds those that
 * Pulumi wouldn't delete first. One that a state records is left to that stack; `--force leftovers` deletes the others.
 */
import type { EKS } from "@aws-sdk/client-eks";
import { UnwindError, type Blocker } from "../../core/errors.js";
import type {
  DestroyContext,
  ProviderContext,
  ProviderPlan,
  ProviderStep,
  StackView,
} from "../../core/provider/provider.js";
import { mergeFindings } from "../../core/report/diagnostics.js";
import { textOf } from "../../core/state/properties.js";
import { isDeleted, isManaged, labelOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { truncateList } from "../../core/text.js";
import { waitFor } from "../../core/time/wait.js";
import { describeAwsError, hasErrorName, ignoreErrors, isTransient, runCheck, statusOf } from "./access/errors.js";
import { openSession, type Access } from "./access/session.js";
import { parseArn } from "./arn.js";
import { isCloudFormationStack } from "./cloudformation.js";
import { clusterName } from "./eks.js";

interface Description {
  readonly status?: string;
  readonly tags?: Readonly<Record<string, string>>;
}

interface AttachmentKind {
  readonly noun: string;
  readonly plural: string;
  /** Its types in the `aws` and `aws-native` packages. */
  readonly types: RegExp;
  /** The properties of those types that hold its name. */
  readonly nameProperties: readonly string[];
  list(eks: EKS, clusterName: string): AsyncIterable<string>;
  describe(eks: EKS, clusterName: string, name: string): Promise<Description | undefined>;
  remove(eks: EKS, clusterName: string, name: string): Promise<unknown>;
}

const KINDS: readonly AttachmentKind[] = [
  {
    noun: "node group",
    plural: "node groups",
    types: /^aws(-native)?:eks\b.*:NodeGroup$/i,
    nameProperties: ["nodeGroupName", "nodegroupName"],
    async *list(eks, clusterName) {
      for await (const { nodegroups = [] } of eks.paginateListNodegroups({ clusterName })) yield* nodegroups;
    },
    describe: async (eks, clusterName, nodegroupName) =>
      (await eks.describeNodegroup({ clusterName, nodegroupName })).nodegroup,
    remove: (eks, clusterName, nodegroupName) => eks.deleteNodegroup({ clusterName, nodegroupName }),
  },
  {
    noun: "Fargate profile",
    plural: "Fargate profiles",
    types: /^aws(-native)?:eks\b.*:FargateProfile$/,
    nameProperties: ["fargateProfileName"],
    async *list(eks, clusterName) {
      for await (const page of eks.paginateListFargateProfiles({ clusterName })) yield* page.fargateProfileNames ?? [];
    },
    describe: async (eks, clusterName, fargateProfileName) =>
      (await eks.describeFargateProfile({ clusterName, fargateProfileName })).fargateProfile,
    remove: (eks, clusterName, fargateProfileName) => eks.deleteFargateProfile({ clusterName, fargateProfileName }),
  },
  {
    noun: "capability",
    plural: "capabilities",
    types: /^aws(-native)?:eks\b.*:Capability$/,
    nameProperties: ["capabilityName"],
    async *list(eks, clusterName) {
      try {
        for await (const { capabilities = [] } of eks.paginateListCapabilities({ clusterName })) {
          yield* capabilities.flatMap(({ capabilityName }) => capabilityName ?? []);
        }
      } catch (error) {
        // An emulator that lacks this call has no capabilities either.
        if (statusOf(error) !== 404) throw error;
      }
    },
    describe: async (eks, clusterName, capabilityName) =>
      (await eks.describeCapability({ clusterName, capabilityName })).capability,
    remove: (eks, clusterName, capabilityName) => eks.deleteCapability({ clusterName, capabilityName }),
  },
];

interface Attachment extends Description {
  readonly kind: AttachmentKind;
  readonly name: string;
}

/** A stack whose state may record an attachment. This stack counts as `earlier`, as Pulumi orders its entries. */
type RecordingStack = DestroyContext["otherStacks"][number];

const NOT_FOUND = /^ResourceNotFoundException$/;

const titleOf = ({ kind, name }: Attachment): string => `${kind.noun} ${name}`;

/** For `selectRelated`: the properties that say which attachment this entry is, if it is one. */
export function attachmentProperties(resource: Resource): Record<string, string | undefined> | undefined {
  const kind = KINDS.find(({ types }) => types.test(resource.type));
  const names = kind && ["arn", "clusterName", ...kind.nameProperties];
  return names && Object.fromEntries(names.map((name) => [name, textOf(resource, name)]));
}

/** Whether this entry is the attachment, or the CloudFormation stack that made it. */
function records(entry: Resource, { kind, name, tags }: Attachment, cluster: Resource): boolean {
  if (isCloudFormationStack(entry)) return entry.id === tags?.["aws:cloudformation:stack-id"];
  if (!kind.types.test(entry.type)) return false;
  const [its, clusters] = [entry, cluster].map((it) => parseArn(textOf(it, "arn")));
  if (its && clusters && (its.account !== clusters.account || its.region !== clusters.region)) return false;
  return (
    entry.id === `${clusterName(cluster)}:${name}` ||
    (textOf(entry, "clusterName") === clusterName(cluster) &&
      kind.nameProperties.some((property) => textOf(entry, property) === name))
  );
}

/** Call it only for a cluster that exists. */
export async function planAttachments(
  cluster: Resource,
  access: Access,
  { name, state }: StackView,
  destroy: DestroyContext,
  context: ProviderContext,
): Promise<ProviderPlan> {
  const session = openSession(access, context);
  const stacks: RecordingStack[] = [{ name, state, goes: "earlier" }, ...destroy.otherStacks];
  const unrecorded: Attachment[] = [];

  async function check(kind: AttachmentKind): Promise<ProviderPlan> {
    const eks = await session.client("eks");
    const blockers: Blocker[] = [];
    for await (const name of kind.list(eks, clusterName(cluster))) {
      const live = await kind.describe(eks, clusterName(cluster), name).catch(ignoreErrors(NOT_FOUND));
      if (!live) continue;
      const attachment = { kind, name, status: live.status, tags: live.tags };
      // With `deletedWith`, Pulumi never asks for its deletion.
      const owners = stacks.flatMap((stack) =>
        resourcesOf(stack.state)
          .filter((entry) => isManaged(entry) && records(entry, attachment, cluster))
          .filter((entry) => !(entry.deletedWith && isDeleted(entry) && stack.goes === "earlier"))
          .map((entry) => ({ stack, entry })),
      );
      if (owners.some(({ stack, entry }) => stack.goes === "earlier" && isDeleted(entry))) continue;
      const [owner] = owners;
      if (!owner || live.status === "DELETING") unrecorded.push(attachment);
      if (live.status !== "DELETING") blockers.push(blockerFor(attachment, cluster, owner));
    }
    return { blockers };
  }

  const findings = await Promise.all(
    KINDS.map((kind) => runCheck(`The ${kind.plural} of ${labelOf(cluster)}`, context.signal, () => check(kind))),
  );
  const going = unrecorded
    .filter(({ status }) => status === "DELETING" || context.forced("leftovers"))
    .sort((a, b) => titleOf(a).localeCompare(titleOf(b)));
  return { ...mergeFindings(findings), steps: going.length > 0 ? [removeStep(going, cluster, access)] : [] };
}

function blockerFor(
  attachment: Attachment,
  cluster: Resource,
  owner: { readonly stack: RecordingStack; readonly entry: Resource } | undefined,
): Blocker {
  const refusal = `EKS won't delete it while it has ${titleOf(attachment)}`;
  const blocker = { code: "aws-cluster-in-use", object: labelOf(cluster) };
  if (!owner) {
    const next = "Delete that first, or pass --force leftovers to have it deleted.";
    return { ...blocker, cause: `${refusal}, which no stack would delete`, next, force: "leftovers" };
  }
  const { stack, entry } = owner;
  if (!isDeleted(entry)) {
    const next = `Turn \`retainOnDelete\` off for ${labelOf(entry)} and run \`pulumi up\`, or delete it by hand.`;
    return { ...blocker, cause: `${refusal}, which stack ${stack.name} retains`, next };
  }
  return {
    ...blocker,
    cause: `${refusal}, which belongs to stack ${stack.name}`,
    next: "Destroy that stack first, or list it in the config with `dependsOn` naming the cluster's component.",
  };
}

/** Deletes these attachments, and waits until EKS shows them gone. One that is being deleted is only waited for. */
function removeStep(attachments: readonly Attachment[], cluster: Resource, access: Access): ProviderStep {
  const name = clusterName(cluster);
  const titles = attachments.map(titleOf);
  const onlyWaits = attachments.every(({ status }) => status === "DELETING");
  return {
    kind: onlyWaits ? "wait" : "empty",
    title: onlyWaits
      ? `wait until EKS has deleted ${truncateList(titles)} of cluster ${name}`
      : `delete ${truncateList(titles)} of cluster ${name} (--force leftovers)`,
    details: titles,
    runsBefore: [cluster.urn],
    ...(!onlyWaits && { deletes: [cluster.urn] }),
    async run(context) {
      const { signal } = context;
      const eks = await openSession(access, context).client("eks");
      const requested = new Set(attachments.filter(({ status }) => status === "DELETING"));
      const failure = (cause: string): UnwindError =>
        new UnwindError({
          code: "aws-cluster-in-use",
          object: labelOf(cluster),
          cause,
          next: "Fix the cause, or raise --resource-timeout if EKS is only slow, and run the command again.",
        });

      /** Resolves to what is still awaited of it. */
      async function advance(attachment: Attachment): Promise<string[]> {
        const { kind } = attachment;
        try {
          const live = await kind.describe(eks, name, attachment.name);
          if (live?.status !== "DELETING" && !requested.has(attachment)) {
            await kind.remove(eks, name, attachment.name);
            requested.add(attachment);
            const what = `Deleted ${titleOf(attachment)} of cluster ${name}`;
            context.report({ forced: [{ word: "leftovers", what }] });
          }
          return [`${titleOf(attachment)} (${live?.status})`];
        } catch (error) {
          signal.throwIfAborted();
          if (hasErrorName(error, NOT_FOUND)) return [];
          // EKS deletes one Fargate profile at a time, and says of the others that they are in use.
          if (isTransient(error)) return [`${titleOf(attachment)} (${describeAwsError(error)})`];
          throw failure(`${titleOf(attachment)} can't be deleted (${describeAwsError(error)})`);
        }
      }

      async function poll(): Promise<string | undefined> {
        const left: string[] = [];
        for (const attachment of attachments) left.push(...(await advance(attachment)));
        return left.length > 0 ? `${truncateList(left)} to go` : undefined;
      }
      const awaited = await waitFor(poll, {
        within: context.deleteTimeoutMs,
        signal,
        onWaiting: (what) => context.waiting(what),
        maxPause: 5000,
      });
      if (awaited) throw failure(`time ran out while waiting for ${awaited}`);
    },
  };
}
