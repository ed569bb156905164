/** Plans a run as one Deployment of the project that holds the `Environment` resource. */
import { FORWARDED, FORWARDED_VARIABLE } from "../core/remote-options.js";
import { fullName, parseName } from "../core/state/stack-names.js";
import { protectedEnvironment } from "../core/plan/state-checks.js";
import type { Plan, PlannedStep } from "../core/plan/plan.js";
import { composePlan } from "../core/plan/compose.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { usageError } from "../core/usage.js";
import { Deployments } from "../pulumi/deployments.js";
import { readProject } from "../pulumi/project.js";
import type { DestroyOptions } from "../config/options.js";
import type { ExecutablePlan } from "./executable-plan.js";
import type { RunContext } from "./context.js";

const WHOLE = "a Deployment takes the whole environment, and would drop this without a word";

const UNHONOURED: Partial<Record<keyof DestroyOptions, string>> = {
  only: WHOLE,
  except: WHOLE,
  withDependents: WHOLE,
  refresh: "a Deployment rejects it",
  dryRun: "a Deployment's preview wouldn't look at the components",
  backupDir: "the Deployment runs on another machine",
  providers: "the Deployment runs on another machine",
};

export async function planRemote(run: RunContext, operation: Plan["operation"]): Promise<ExecutablePlan> {
  const { options, environment, pulumi, signal } = run;
  for (const [option, why] of Object.entries(UNHONOURED)) {
    if (!options[option as keyof DestroyOptions]) continue;
    throw usageError(option, `it can't be honoured with --remote: ${why}`, "Leave one of the two out.");
  }
  const project = await readProject(run.baseDir).catch(() => {
    const next = "Put the project with the Environment resource there: see docs/deployments.md.";
    throw usageError("remote", `there is no Pulumi project beside the config, in ${run.baseDir}`, next);
  });
  const backend = await pulumi.backendOf(project, signal);
  run.emit({ type: "start", operation, backend: backend.shown });
  if (!backend.isCloud) {
    throw usageError(
      "remote",
      `Deployments need Pulumi Cloud, and this is ${backend.shown}`,
      "Run it without --remote.",
    );
  }
  const name = parseName(environment, { organization: backend.organization, project: project.name });
  const [deployments, version] = await Promise.all([Deployments.open(backend, name), pulumi.version(signal)]);

  const forwarded = JSON.stringify(Object.fromEntries(FORWARDED.map((key) => [key, options[key]])));
  const verb = operation === "deploy" ? "up" : "destroy";
  const call = async (signal: AbortSignal): Promise<void> => {
    const launch = {
      verb,
      version,
      cwd: run.baseDir,
      variables: { [FORWARDED_VARIABLE]: forwarded },
    } as const;
    await deployments.follow(await deployments.start(launch), {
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
