/** Plans a run as one Deployment of the project that holds the `Environment` resource. */
import { knownOptions } from "../config/option-names.js";
import { droppedOptions, FORWARDED, FORWARDED_VARIABLE } from "../core/remote-options.js";
import { fullName, parseName } from "../core/state/stack-names.js";
import { protectedEnvironment } from "../core/plan/state-checks.js";
import type { Plan, PlannedStep } from "../core/plan/plan.js";
import { composePlan } from "../core/plan/compose.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { usageError } from "../core/usage.js";
import { Deployment } from "../pulumi/cloud/deployment.js";
import { readProject } from "../pulumi/project.js";
import type { ExecutablePlan } from "./executable-plan.js";
import type { RunContext } from "./context.js";

export async function planRemote(run: RunContext, operation: Plan["operation"]): Promise<ExecutablePlan> {
  const { options, environment, pulumi, signal } = run;
  const [dropped] = droppedOptions(knownOptions(options, "run"));
  if (dropped) {
    const cause = "it can't be honoured with --remote: the Deployment would run without it";
    throw usageError(dropped, cause, "Leave one of the two out.");
  }
  const project = await readProject(run.baseDir).catch(() => {
    const next = "Put the project with the Environment resource there: see docs/deployments.md.";
    throw usageError("remote", `there is no Pulumi project beside the config, in ${run.baseDir}`, next);
  });
  const backend = await pulumi.backendOf(project, signal);
  run.emit({ type: "start", operation, backend: backend.shown });
  const { api } = backend;
  if (!api) {
    throw usageError(
      "remote",
      `Deployments need Pulumi Cloud, and this is ${backend.shown}`,
      "Run it without --remote.",
    );
  }
  const name = backend.spelled(parseName(environment, { organization: backend.organization, project: project.name }));
  await api.connect(signal);

  const forwarded = Object.entries(options).filter(([option]) => FORWARDED.includes(option));
  const variables = { [FORWARDED_VARIABLE]: JSON.stringify(Object.fromEntries(forwarded)) };
  const verb = operation === "deploy" ? "up" : "destroy";
  const call = async (signal: AbortSignal): Promise<void> => {
    const request = { operation: verb === "up" ? "update" : verb, variables } as const;
    const deployment = await Deployment.start(api, name, request, signal);
    await deployment.follow({
      signal,
      onLine: (line) => run.emit({ type: "output", line: run.redactor.redact(line) }),
      onWaiting: (message) => run.emit({ type: "waiting", message }),
    });
  };
  const title = `run \`pulumi ${verb}\` on ${fullName(name)} as a Deployment`;
  const steps: PlannedStep[] = [
    { id: "step-1", kind: "remote", stage: 1, title, after: [], action: { type: "remote", call } },
  ];
  const blockers = operation === "destroy" && run.settings.protect ? [protectedEnvironment(environment)] : [];
  const plan = composePlan({
    operation,
    environment,
    backend: backend.shown,
    steps,
    stacks: [],
    edges: [],
    stages: new Map(),
    kept: new Map(),
    diagnosticsOf: () => mergeFindings([{ blockers, warnings: run.warnings }], run.force),
  });
  return { plan, steps, stacks: [] };
}
