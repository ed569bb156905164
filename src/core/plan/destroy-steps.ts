/** The steps of one stack's destroy, in order. */
import type { ForgetDecision } from "../endpoints/dead-endpoints.js";
import { formatDuration } from "../time/duration.js";
import { clearPending, setDeleteTimeout, setProviderSettings, unprotect, type Edit } from "../state/edits.js";
import type { InspectedStack } from "../state/inspected-stack.js";
import { PassPlanner, providerDraft, type ProviderSteps } from "./passes.js";
import type { StepDraft } from "./plan.js";
import { packagesOf } from "../provider/phases.js";
import type { ProviderStep } from "../provider/provider.js";
import { hookDrafts, type ComponentSteps } from "./stages.js";
import { withDependencies } from "../state/dependencies.js";
import {
  isCounted,
  isManaged,
  packageOf,
  pendingCreates,
  resourcesOf,
  duplicateUrns,
  type Resource,
} from "../state/state.js";
import { forgottenBy } from "./destroy-scope.js";
import { pluralize } from "../text.js";

export interface DestroyStepsInput {
  readonly stack: InspectedStack;
  readonly prepared: readonly ProviderSteps[];
  readonly decisions: readonly ForgetDecision[];
  readonly fullOnly: boolean;
  /** Milliseconds. */
  readonly resourceTimeout?: number;
}

export function destroySteps({
  stack: member,
  prepared,
  decisions: verdicts,
  fullOnly,
  resourceTimeout,
}: DestroyStepsInput): ComponentSteps {
  const { id, config } = member;
  const passes = new PassPlanner(resourcesOf(member.state));
  const stepsWhere = (keep: (step: ProviderStep) => boolean): ProviderSteps[] =>
    prepared.map(({ provider, steps }) => ({ provider, steps: steps.filter(keep) }));
  const forget = (verdict: ForgetDecision): StepDraft => {
    const urns = forgottenBy(member, [verdict]);
    const total = passes.left.filter((resource) => urns.has(resource.urn) && isCounted(resource)).length;
    passes.remove(urns);
    const { endpoint, evidence } = verdict;
    const title = `forget ${pluralize(total, "resource")} at ${endpoint.url}`;
    return { kind: "forget", title, details: [evidence], action: { type: "forget", endpoint, evidence } };
  };
  const later = verdicts.filter(({ after }) => after.length > 0);

  const drafts = [
    ...unlockDrafts(member),
    ...hookDrafts(config.hooks, "beforeDestroy"),
    ...editDrafts(member, resourceTimeout),
    ...verdicts.filter((verdict) => !later.includes(verdict)).map(forget),
  ];

  // Until it is forgotten, no pass may reach what lies on a dead endpoint, and so nothing that it stands on.
  const held = withDependencies(passes.left, forgottenBy(member, later));
  const free = new PassPlanner(passes.left.filter(({ urn }) => !held.has(urn)));
  const twins = duplicateUrns(passes.left);
  const runs = ({ kind, drops = [] }: ProviderStep): boolean =>
    kind !== "verify" && (!fullOnly || ["empty", "forget"].includes(kind)) && !drops.some((urn) => twins.has(urn));
  drafts.push(...free.layOut(stepsWhere(runs), !fullOnly));
  if (later.length > 0) drafts.push(...free.pass(free.left.filter(isManaged).map(({ urn }) => urn)));
  const stillFree = new Set(free.left.map(({ urn }) => urn));
  passes.remove(passes.left.map(({ urn }) => urn).filter((urn) => !held.has(urn) && !stillFree.has(urn)));

  const forgetLater = later.map(forget);
  const rest = passes.left.filter(isCounted).length;
  const whole = rest === resourcesOf(member.state).filter(isCounted).length;
  const title =
    rest === 0 ? "clear the stack" : `destroy ${whole ? "" : "the remaining "}${pluralize(rest, "resource")}`;
  const finish: StepDraft[] = [
    ...forgetLater,
    { kind: "destroy", title, action: { type: "destroy" } },
    ...stepsWhere(({ kind }) => kind === "verify").flatMap(({ provider, steps }) =>
      steps.map((step) => providerDraft(provider, step)),
    ),
    ...hookDrafts(config.hooks, "afterDestroy"),
  ];
  if (later.length === 0) return { id, drafts: [...drafts.slice(0, -1), ...drafts.slice(-1).map(asLast), ...finish] };
  return { id, drafts, deferred: { until: later.flatMap(({ after }) => after.map(({ id }) => id)), drafts: finish } };
}

const asLast = (draft: StepDraft): StepDraft =>
  draft.action.type === "provider" ? { ...draft, action: { ...draft.action, last: true } } : draft;

export function unlockDrafts({ locks }: InspectedStack): StepDraft[] {
  if (locks.length === 0) return [];
  const details = locks.map(
    ({ holder, abandoned }) => `${holder}${abandoned ? ", a dead process of this machine" : ""}`,
  );
  return [{ kind: "unlock", title: "clear the lock", details, action: { type: "unlock" } }];
}

/** One edit for all that Pulumi reads from the state alone. Where one needs forcing, a blocker has said so. */
function editDrafts({ state, facts }: InspectedStack, resourceTimeout: number | undefined): StepDraft[] {
  const edits: [string, Edit][] = [];
  if (pendingCreates(state).length > 0) edits.push(["clear the interrupted creates", clearPending]);
  if (resourcesOf(state).some(({ protect }) => protect)) edits.push(["unprotect its resources", unprotect]);
  for (const { provider, facts: found } of facts) {
    if (Object.keys(found.settings ?? {}).length === 0) continue;
    edits.push([`save fresh ${provider.name} credentials`, setProviderSettings(found.settings ?? {})]);
  }
  if (resourceTimeout !== undefined && resourcesOf(state).some(isManaged)) {
    const seconds = Math.ceil(resourceTimeout / 1000);
    const own = (resource: Resource): Resource =>
      facts
        .find(({ provider }) => packagesOf(provider).includes(packageOf(resource)))
        ?.provider.withDeleteTimeout?.(resource, seconds) ?? resource;
    edits.push([`set delete time-outs to ${formatDuration(seconds * 1000)}`, setDeleteTimeout(seconds, own)]);
  }
  if (edits.length === 0) return [];
  const edit: Edit = (before) => edits.reduce((edited, [, apply]) => apply(edited), before);
  return [{ kind: "edit", title: edits.map(([title]) => title).join("; "), action: { type: "edit", edit } }];
}
