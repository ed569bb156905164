/**
 * The steps of one stack's destroy, in order:
 *
 * 1. Clear a lock, and run the `beforeDestroy` hooks.
 * 2. Make one state edit for all that Pulumi reads from the state, such as `protect`.
 * 3. Forget what lay on a dead endpoint whose host is gone already.
 * 4. Run the providers' steps and passes: see passes.ts.
 * 5. Destroy what is left, run the closing check, and run the `afterDestroy` hooks.
 *
 * Where a dead endpoint's host goes later in this run, step 5 is deferred until then, and begins with the forgetting.
 * For example, a stack has a realm on a dead Keycloak, and a DNS record. The record is destroyed in step 4. The realm
 * stays in the state until the stack that ran Keycloak is gone. The same holds for what `unanswered` may forget, except
 * that only the passes find out which entries those are.
 */
import { listOf } from "../config.js";
import type { ForgetDecision } from "../endpoints/dead-endpoints.js";
import { packagesOf } from "../provider/phases.js";
import type { ProviderStep } from "../provider/provider.js";
import { withDependencies } from "../state/dependencies.js";
import { clearPending, setDeleteTimeout, setProviderSettings, unprotect, type Edit } from "../state/edits.js";
import type { InspectedStack } from "../state/inspected-stack.js";
import {
  duplicateUrns,
  isCounted,
  isManaged,
  packageOf,
  pendingCreates,
  resourcesOf,
  type Resource,
} from "../state/state.js";
import { pluralize, truncateList } from "../text.js";
import { formatDuration } from "../time/duration.js";
import { forgottenBy } from "./destroy-scope.js";
import { closingCheckDraft, PassPlanner, providerDraft, type ProviderSteps } from "./passes.js";
import type { StepDraft } from "./plan.js";
import { hookDrafts, type ComponentSteps } from "./stages.js";

/** Present where the user has allowed forgetting what nothing answers for: see `unanswered.ts`. */
export interface UnansweredPlan {
  /** The entries that this may concern. */
  readonly resources: readonly Resource[];
  /** The declared hosts that go in this run. */
  readonly after: readonly InspectedStack[];
}

export interface DestroyStepsInput {
  readonly stack: InspectedStack;
  readonly providers: readonly ProviderSteps[];
  readonly decisions: readonly ForgetDecision[];
  readonly unanswered?: UnansweredPlan;
  readonly fullOnly: boolean;
  /** Milliseconds. */
  readonly resourceTimeout?: number;
}

export function destroySteps({
  stack,
  providers,
  decisions,
  unanswered,
  fullOnly,
  resourceTimeout,
}: DestroyStepsInput): ComponentSteps {
  const { id, config } = stack;
  const resources = resourcesOf(stack.state);
  const whole = new PassPlanner(resources);
  const stepsWhere = (keep: (step: ProviderStep) => boolean): ProviderSteps[] =>
    providers.map(({ provider, steps }) => ({ provider, steps: steps.filter(keep) }));
  const forget = (decision: ForgetDecision): StepDraft => {
    const urns = forgottenBy(stack, [decision]);
    const total = whole.left.filter((resource) => urns.has(resource.urn) && isCounted(resource)).length;
    whole.remove(urns);
    const { endpoint, evidence } = decision;
    const title = `forget ${pluralize(total, "resource")} at ${endpoint.url}`;
    return { kind: "forget", title, details: [evidence], action: { type: "forget", endpoint, evidence } };
  };
  const deferred = decisions.filter(({ after }) => after.length > 0);

  const drafts = [
    ...unlockDrafts(stack),
    ...hookDrafts(config.hooks, "beforeDestroy"),
    ...editDrafts(stack, resourceTimeout),
    ...decisions.filter((decision) => !deferred.includes(decision)).map(forget),
  ];

  // Until it is forgotten, no pass may reach what lies on a dead endpoint, nor anything that it depends on.
  const held = withDependencies(whole.left, forgottenBy(stack, deferred));
  const free = new PassPlanner(whole.left.filter(({ urn }) => !held.has(urn)));
  const duplicates = duplicateUrns(whole.left);
  const runsBeforeDestroy = ({ kind, drops = [] }: ProviderStep): boolean =>
    kind !== "verify" && (!fullOnly || ["empty", "forget"].includes(kind)) && !drops.some((urn) => duplicates.has(urn));
  drafts.push(...free.layOut(stepsWhere(runsBeforeDestroy), !fullOnly));
  const managed = free.left.filter(isManaged).map(({ urn }) => urn);
  const observers = providers.map(({ provider }) => provider).filter((provider) => provider.observe !== undefined);
  if (deferred.length > 0 || unanswered) {
    const why =
      deferred.length > 0
        ? "now, as the rest must wait for a dead endpoint's host to go"
        : "as far as their servers answer";
    drafts.push(...free.pass(managed, why));
    const ran = drafts.at(-1)?.action.type;
    if (observers.length > 0 && (ran === "pass" || ran === "provider"))
      drafts.push(closingCheckDraft(observers, false));
  }
  const stillFree = new Set(free.left.map(({ urn }) => urn));
  whole.remove(whole.left.map(({ urn }) => urn).filter((urn) => !held.has(urn) && !stillFree.has(urn)));

  const forgetLater = deferred.map(forget);
  const forgotten = forgottenBy(stack, decisions);
  const isObserved = (it: Resource): boolean =>
    isManaged(it) &&
    !forgotten.has(it.urn) &&
    observers.some((provider) => packagesOf(provider).includes(packageOf(it)));
  const finish: StepDraft[] = [
    ...forgetLater,
    ...(unanswered ? [forgetUnansweredDraft(stack, unanswered)] : []),
    { kind: "destroy", title: lastDestroyTitle(whole.left, resources), action: { type: "destroy" } },
    ...(resources.some(isObserved) ? [closingCheckDraft(observers, true)] : []),
    ...stepsWhere(({ kind }) => kind === "verify").flatMap(({ provider, steps }) =>
      steps.map((step) => providerDraft(provider, step)),
    ),
    ...hookDrafts(config.hooks, "afterDestroy"),
  ];
  const until = [...deferred, ...listOf(unanswered)].flatMap(({ after }) => after.map((host) => host.id));
  if (until.length > 0) return { id, drafts, deferred: { until, drafts: finish } };
  const last = unanswered ? drafts.slice(-1) : drafts.slice(-1).map(asLast);
  return { id, drafts: [...drafts.slice(0, -1), ...last, ...finish] };
}

function forgetUnansweredDraft({ component }: InspectedStack, { resources }: UnansweredPlan): StepDraft {
  const packages = truncateList([...new Set(resources.map(packageOf))]);
  const title = `forget those of ${pluralize(resources.length, `${packages} resource`)} for which nothing answered`;
  const evidence = `--force unreachable=${component}`;
  return { kind: "forget", title, details: [evidence], action: { type: "forget-unanswered", evidence } };
}

/** The title of a last destroy in which no provider has anything to delete. */
export const CLEAR_TITLE = "clear the stack";

function lastDestroyTitle(left: readonly Resource[], all: readonly Resource[]): string {
  const count = left.filter(isCounted).length;
  if (count === 0) return CLEAR_TITLE;
  return `destroy ${count === all.filter(isCounted).length ? "" : "the remaining "}${pluralize(count, "resource")}`;
}

const asLast = (draft: StepDraft): StepDraft =>
  draft.action.type === "provider" ? { ...draft, action: { ...draft.action, isLast: true } } : draft;

export function unlockDrafts({ locks }: InspectedStack): StepDraft[] {
  if (locks.length === 0) return [];
  const details = locks.map(
    ({ holder, abandoned }) => `${holder}${abandoned ? ", a dead process of this machine" : ""}`,
  );
  return [{ kind: "unlock", title: "clear the lock", details, action: { type: "unlock" } }];
}

/** Where one of these edits needs a force word, a blocker has said so. */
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
    const withOwnTimeout = (resource: Resource): Resource =>
      facts
        .find(({ provider }) => packagesOf(provider).includes(packageOf(resource)))
        ?.provider.withDeleteTimeout?.(resource, seconds) ?? resource;
    edits.push([
      `set delete time-outs to ${formatDuration(seconds * 1000)}`,
      setDeleteTimeout(seconds, withOwnTimeout),
    ]);
  }
  if (edits.length === 0) return [];
  const edit: Edit = (before) => edits.reduce((edited, [, apply]) => apply(edited), before);
  return [{ kind: "edit", title: edits.map(([title]) => title).join("; "), action: { type: "edit", edit } }];
}
