/** Plans one stack's destroy: asks its providers for their steps, and holds those against Pulumi's own preview. */
import { protectorOf } from "../config/environment.js";
import { listOf } from "../core/config.js";
import type { ForgetDecision, HostProof } from "../core/endpoints/dead-endpoints.js";
import { checkDeclaredHosts } from "../core/endpoints/unproven-hosts.js";
import { explainUnanswered, unansweredIn, unprobedResources } from "../core/endpoints/unanswered.js";
import { blockerOf } from "../core/errors.js";
import {
  clusterEnds,
  decideDeadEndpoints,
  destroyContextFor,
  forgottenBy,
  type DestroyScope,
} from "../core/plan/destroy-scope.js";
import { destroySteps, type UnansweredPlan } from "../core/plan/destroy-steps.js";
import type { ProviderSteps } from "../core/plan/passes.js";
import {
  hasFailed,
  isAccountedFor,
  previewBlocker,
  whyOutOfBounds,
  type DestroyPreview,
} from "../core/plan/preview-bounds.js";
import type { ComponentSteps } from "../core/plan/stages.js";
import { checkState, protectedEnvironment } from "../core/plan/state-checks.js";
import type { Findings, ProviderPlan } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { endpointsOf } from "../core/state/inspected-stack.js";
import { isRetained, providerOf, resourcesOf } from "../core/state/state.js";
import { backupKey, checkBackupDir } from "../pulumi/backup.js";
import type { RunContext, With } from "./context.js";
import type { DestroyPreviews, PreviewResult } from "./destroy-previews.js";
import type { StackDestroyFacts } from "./executable-plan.js";
import { failedCheck, viewOf, type OpenedStack } from "./inspect-stacks.js";
import { observeResources } from "./observe-resources.js";
import { liftTunnelBlockers } from "./tunnel-blockers.js";
import { unlistedDependents, type FoundStack } from "./unlisted-stacks.js";

export interface StackPlanInput {
  readonly scope: DestroyScope;
  readonly proof: HostProof;
  readonly unlisted: readonly FoundStack[];
  /** Absent where another run of unwind holds the stacks. */
  readonly previews?: DestroyPreviews;
}

export interface StackPlan extends StackDestroyFacts {
  readonly steps: ComponentSteps;
  readonly findings: Findings[];
}

type PreparedProvider = ProviderPlan & ProviderSteps;

export async function planStackDestroy(
  context: RunContext,
  stack: OpenedStack,
  input: StackPlanInput,
): Promise<StackPlan> {
  const { scope, unlisted, previews } = input;
  const { fullOnly = false, runProgram = false } = context.options;
  const decisions = decideDeadEndpoints(stack, scope, input.proof);
  const providers = await prepareProviders(context, stack, input, forgottenBy(stack, decisions));
  const unanswered = planUnanswered(context, stack, scope);
  const stepsOf = (allowed: readonly ProviderSteps[]): ComponentSteps =>
    destroySteps({
      stack,
      providers: allowed,
      decisions,
      unanswered,
      fullOnly,
      resourceTimeout: context.limits.resourceTimeout,
    });

  const isSilent = endpointsOf(stack).some(({ status }) => status === "dead");
  const [result, losses, backups] = await Promise.all([
    stack.unreadable ? undefined : previews?.resultOf(stack, isSilent),
    findLosses(context, stack, scope, providers),
    checkBackups(context, stack, stepsOf(providers)),
  ]);
  const protector = protectorOf(context.config, context.environment, stack.component, stack.name.stack);
  const blockers = [
    ...listOf(scope.blockers.get(stack.id)),
    ...(protector ? [protectedEnvironment(protector, stack.handle.fullName)] : []),
    ...decisions.flatMap(({ refusal }) => listOf(refusal)),
    ...unlistedDependents(stack, unlisted),
  ];
  const findings = [
    liftTunnelBlockers(stack, decisions, scope.stacks),
    checkState(stack, { runProgram, now: Date.now(), losses }),
    { blockers },
    checkDeclaredHosts(stack, scope.stacks, scope.hosting),
    ...stack.facts.map(({ facts }) => facts),
    ...providers,
    backups,
  ];

  const preview = result && "removed" in result ? result : undefined;
  const bounded = preview ? withinBounds(stack, providers, preview) : { providers, notes: [] };
  return {
    steps: stepsOf(bounded.providers),
    findings: [
      ...findings,
      { notes: bounded.notes },
      result ? previewFindings(context, stack, result, { decisions, unanswered }, findings) : {},
    ],
    preview,
    losses,
    forgettable: unanswered?.resources,
    handlers: providers,
    ends: scope.hosting.addressesEndedBy(stack),
  };
}

/** Nothing but the user's word shows that these servers are gone, so that word must name the component. */
function planUnanswered(
  { options }: With<"options">,
  stack: OpenedStack,
  { hosting, stages }: DestroyScope,
): UnansweredPlan | undefined {
  if (!options.force?.includes(`unreachable=${stack.component}`) || !stack.config.hostedBy) return undefined;
  const resources = unprobedResources(stack);
  const after = hosting.declaredHosts(stack).filter(({ id }) => stages.has(id));
  return resources.length > 0 ? { resources, after } : undefined;
}

function prepareProviders(
  context: With<"options" | "signal" | "redactor" | "contextFor" | "volumes">,
  stack: OpenedStack,
  { scope, unlisted }: StackPlanInput,
  forgotten: ReadonlySet<string>,
): Promise<PreparedProvider[]> {
  const fullOnly = context.options.fullOnly ?? false;
  const preparing = stack.facts.map(async ({ provider, facts }) => {
    let plan: ProviderPlan | undefined;
    try {
      const destroy = destroyContextFor(stack, provider, scope, { forgotten, fullOnly, unlisted });
      const cache = stack.caches.get(provider);
      plan = await provider.prepare?.(
        viewOf(stack),
        destroy,
        context.contextFor(stack.component, context.signal, cache),
      );
    } catch (error) {
      plan = failedCheck(context, provider, error);
    }
    for (const volume of [facts, plan].flatMap((it) => it?.volumes ?? [])) context.volumes.set(volume.id, volume);
    return { ...plan, provider, steps: plan?.steps ?? [] };
  });
  return Promise.all(preparing);
}

/** The retained entries that won't be there after the run, by URN, each with the reason. */
async function findLosses(
  context: With<"contextFor" | "redactor" | "signal">,
  stack: OpenedStack,
  scope: DestroyScope,
  providers: readonly ProviderPlan[],
): Promise<Map<string, string>> {
  const retained = resourcesOf(stack.state).filter(isRetained);
  const onEndingCluster = endpointsOf(stack).flatMap((it) =>
    it.kind === "cluster" && clusterEnds(scope, it.url) ? it.providers : [],
  );
  const observations = await observeResources(context, stack, retained, context.signal);
  const because = (reason: string, urns: readonly string[]): [string, string][] => urns.map((urn) => [urn, reason]);
  return new Map([
    ...because(
      "it is deleted with its cluster",
      retained.filter((it) => onEndingCluster.includes(providerOf(it) ?? "")).map(({ urn }) => urn),
    ),
    ...because(
      "it is deleted with the container that it is in",
      providers.flatMap(({ deletedWithContainer = [] }) => deletedWithContainer),
    ),
    ...because(
      "it was gone before this run",
      observations.filter(({ status }) => status === "absent").map(({ resource }) => resource.urn),
    ),
  ]);
}

/** Where the steps edit the state, it must be known beforehand that a backup can be made. */
async function checkBackups(
  { backupDir, options, once, signal }: With<"backupDir" | "options" | "once" | "signal">,
  { handle }: OpenedStack,
  { drafts, deferred }: ComponentSteps,
): Promise<Findings> {
  const editsState = [...drafts, ...(deferred?.drafts ?? [])].some(
    ({ action }) =>
      action.type === "edit" ||
      action.type === "forget" ||
      action.type === "forget-unanswered" ||
      (action.type === "pass" && action.skipped.length > 0) ||
      (action.type === "provider" && action.step.drops?.length),
  );
  try {
    if (editsState) await Promise.all([checkBackupDir(backupDir), !options.dryRun && backupKey(handle, once, signal)]);
    return {};
  } catch (error) {
    signal.throwIfAborted();
    return { blockers: [blockerOf(error, handle.fullName)] };
  }
}

/** Leaves out each step that would delete more than Pulumi does. Pulumi then deletes what it would have. */
function withinBounds(
  stack: OpenedStack,
  providers: readonly ProviderSteps[],
  preview: DestroyPreview,
): { providers: ProviderSteps[]; notes: string[] } {
  const notes: string[] = [];
  const bounded = providers.map(({ provider, steps }) => ({
    provider,
    steps: steps.filter((step) => {
      const why = whyOutOfBounds(step, resourcesOf(stack.state), preview);
      if (why) notes.push(`"${step.title}" is left to Pulumi: ${why}`);
      return why === undefined;
    }),
  }));
  return { providers: bounded, notes };
}

/** A failed preview is a blocker, unless the plan removes its cause first, or already has a blocker for that cause. */
function previewFindings(
  { force }: With<"force">,
  stack: OpenedStack,
  result: PreviewResult,
  { decisions, unanswered }: { decisions: readonly ForgetDecision[]; unanswered?: UnansweredPlan },
  findings: readonly Findings[],
): Findings {
  if ("skipped" in result) return { notChecked: [`Pulumi's preview of the destroy: ${result.skipped}`] };
  const { warnings } = result;
  if (!hasFailed(result)) return { warnings };

  const isRefused = mergeFindings(findings, (word) => force(word, stack.component)).blockers.length > 0;
  const codes = [
    ...findings.flatMap(({ blockers = [] }) => blockers.map(({ code }) => code)),
    ...stack.locks.map(() => "locked"),
  ];
  const providers = [
    ...decisions.flatMap(({ endpoint }) => endpoint.providers),
    ...stack.facts.flatMap(({ facts }) => Object.keys(facts.settings ?? {})),
    ...endpointsOf(stack).flatMap((it) => (isRefused && ["dead", "refused"].includes(it.status) ? it.providers : [])),
  ];
  const isUnanswered = (error: string): boolean => unansweredIn([error], unanswered?.resources ?? []).length > 0;
  const errors = result.errors.filter((error) => !isUnanswered(error));
  if (isAccountedFor({ ...result, errors }, codes, providers)) return { warnings };
  const silent = unansweredIn(errors, unprobedResources(stack));
  const blocker = previewBlocker(result);
  return { warnings, blockers: [silent.length > 0 ? explainUnanswered(blocker, stack, silent) : blocker] };
}
