/** From inspected stacks to the plan of their destroy, with every blocker at once. Changes nothing. */
import { protectorOf } from "../config/environment.js";
import { destroySteps } from "../core/plan/destroy-steps.js";
import { composePlan } from "../core/plan/compose.js";
import { listOf } from "../core/config.js";
import type { HostProof } from "../core/endpoints/dead-endpoints.js";
import type { Blocker } from "../core/errors.js";
import type { InspectedStack } from "../core/state/inspected-stack.js";
import { fullName } from "../core/state/stack-names.js";
import type { Plan, Diagnostics, PlannedStep } from "../core/plan/plan.js";
import { checkState, protectedEnvironment } from "../core/plan/state-checks.js";
import type { Findings, ProviderPlan } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { orderSteps, type ComponentSteps } from "../core/plan/stages.js";
import {
  forgottenBy,
  destroyContextFor,
  scopeDestroy,
  decideDeadEndpoints,
  type DestroyScope,
} from "../core/plan/destroy-scope.js";
import { gatherHostProof } from "./host-proof.js";
import { claimStacks, failedCheck, inspectStacks, viewOf, type OpenedStack } from "./inspect-stacks.js";
import { backendsOf, locateStacks } from "./locate-stacks.js";
import { searchOutsiders, standingOn, type Search } from "./unlisted-stacks.js";
import type { Run } from "../run/run.js";

/** A plan, with what it takes to carry it out. */
export interface ExecutablePlan {
  readonly plan: Plan;
  readonly steps: readonly PlannedStep[];
  readonly stacks: readonly OpenedStack[];
  /** The stacks that `--remove` takes. */
  readonly removable?: readonly OpenedStack[];
  /** The addresses that go with a stack. */
  readonly endedBy?: (member: InspectedStack) => readonly string[];
}

/** Says why a member must stay whatever the options select, if it must. */
export type Spare = (member: Pick<InspectedStack, "component" | "name">) => string | undefined;

export async function planDestroy(run: Run, spare?: Spare): Promise<ExecutablePlan> {
  const { environment, options, settings } = run;
  const located = await locateStacks(run);
  const backend = backendsOf(located);
  run.emit({ type: "start", operation: "destroy", backend });

  const own = located.filter(({ component, stack }) => !spare?.({ component, name: stack.name }));
  const claimed = options.dryRun ? {} : await claimStacks(run, own);
  const [members] = await Promise.all([
    inspectStacks(run, located, { probe: true, patient: !options.dryRun && !claimed.blockers }),
    // A missing or old Pulumi must show before anything is deleted without it.
    located.some(({ stack }) => !stack.backend.isVoid) && run.pulumi.version(run.signal),
  ]);
  const scope = scopeDestroy(members, { ...options, spare });
  const going = members.filter(({ id }) => scope.stages.has(id));
  const [evidence, search] = await Promise.all([
    gatherHostProof(run, members),
    going.length > 0 ? searchOutsiders(run, located) : { found: [], notChecked: [] },
  ]);
  const parts = new Map(
    await Promise.all(going.map(async (it) => [it.id, await planMember(run, it, scope, evidence, search)] as const)),
  );

  const chains = [...parts.values()].map(({ chain }) => chain);
  const tasks = orderSteps({ ...scope, operation: "destroy", chains, hooks: settings.hooks });
  const removable = options.remove ? members.filter(({ id, state }) => state && !scope.kept.has(id)) : [];
  const touches = going.length + removable.length > 0;
  const remarksOf = (member?: InspectedStack): Diagnostics => {
    const findings = member
      ? (parts.get(member.id)?.findings ?? idleFindings(run, member, scope))
      : [claimed, search, { blockers: settings.protect && touches ? [protectedEnvironment(environment)] : [] }];
    return mergeFindings(findings, (word) => run.force(word, member?.component));
  };
  const plan = composePlan({
    ...scope,
    operation: "destroy",
    environment,
    backend,
    steps: tasks,
    diagnosticsOf: remarksOf,
  });
  return {
    plan,
    steps: tasks,
    stacks: members,
    removable,
    endedBy: (member) => scope.hosting.addressesEndedBy(member),
  };
}

async function planMember(
  run: Run,
  member: OpenedStack,
  scope: DestroyScope,
  evidence: HostProof,
  search: Search,
): Promise<{ chain: ComponentSteps; findings: Findings[] }> {
  const { fullOnly = false, runProgram = false } = run.options;
  const verdicts = decideDeadEndpoints(member, scope, evidence);
  const forgotten = forgottenBy(member, verdicts);
  const prepared = await Promise.all(
    member.facts.map(async ({ provider }) => {
      const outlook = destroyContextFor(member, provider, scope, { forgotten, fullOnly, outsiders: search.found });
      const preparation: ProviderPlan | undefined = await provider
        .prepare?.(
          viewOf(run, member),
          outlook,
          run.contextFor(member.component, run.signal, member.memos.get(provider)),
        )
        .catch((error) => failedCheck(run, provider, error));
      for (const volume of preparation?.volumes ?? []) run.volumes.set(volume.id, volume);
      return { ...preparation, provider, steps: preparation?.steps ?? [] };
    }),
  );

  const protector = protectorOf(run.config, run.environment, member.component, member.name.stack);
  const blockers = [
    ...listOf(scope.blockers.get(member.id)),
    ...(protector ? [protectedEnvironment(protector, member.stack.fullName)] : []),
    ...verdicts.flatMap(({ refusal }) => listOf(refusal)),
    ...standingOn(member, search.found),
  ];
  const { resourceTimeout } = run.limits;
  return {
    chain: destroySteps({ stack: member, prepared, decisions: verdicts, fullOnly, resourceTimeout }),
    findings: [
      member.findings,
      checkState(member, {
        runProgram,
        now: Date.now(),
        doomed: prepared.flatMap(({ deletedWithContainer: doomed = [] }) => doomed),
      }),
      { blockers, warnings: scope.hosting.hostedByWarnings(member) },
      ...member.facts.map(({ facts }) => facts),
      ...prepared,
    ],
  };
}

/** Of a member that is absent or stays. */
function idleFindings(run: Run, member: InspectedStack, { kept }: DestroyScope): Findings[] {
  if (kept.has(member.id)) {
    const unread = (member.findings.blockers ?? []).map(({ cause }) => `what it stands on: ${cause}`);
    return [{ notChecked: unread }];
  }
  const { requireExisting: required = false } = run.options;
  if (member.state || !(typeof required === "boolean" ? required : required.includes(member.component))) return [];
  const blocker: Blocker = {
    code: "missing-stack",
    object: fullName(member.name),
    cause: `there is no such stack in ${member.backend}, or these credentials may not see it`,
    next: "Check the name, the backend and the token's rights; or leave out --require-existing.",
  };
  return [{ blockers: [blocker] }];
}
