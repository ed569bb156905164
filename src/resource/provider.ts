/** The dynamic provider behind `Environment`. It runs in a process of its own, whose output Pulumi shows. */
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { dynamic } from "@pulumi/pulumi";
import { deploy } from "../actions/deploy.js";
import { destroy } from "../actions/destroy.js";
import type { DestroyOptions } from "../config/options.js";
import { loadConfig } from "../config/load.js";
import { knownOptions } from "../config/option-names.js";
import { blockerOf, type Blocker } from "../core/errors.js";
import type { UnwindEvent } from "../core/report/events.js";
import { droppedOptions, FORWARDED } from "../core/remote-options.js";
import { allBlockers } from "../core/plan/plan.js";
import type { Report } from "../core/report/report.js";
import { diagnosticRows } from "../formats/diagnostics.js";
import { conclusionOf } from "../formats/conclusion.js";
import { forwardedOptions } from "./forwarded-options.js";
import type { EnvironmentArgs } from "./index.js";

/** The resource's inputs and outputs. They are stored in users' states, so the field names never change. */
interface EnvironmentState extends EnvironmentArgs {
  readonly stack: string;
  readonly outcomes?: Record<string, string>;
  /** Components that no deploy has reached. A destroy accepts a missing stack only for these. */
  readonly unreached?: readonly string[];
}

/** Variables meant for this provider, which must not reach the Pulumi runs of the components. */
const PROVIDER_VARIABLES =
  /^(PULUMI_(NODEJS_\w+|CONFIG|CONFIG_SECRET_KEYS|STACK|PROJECT|ORGANIZATION|DRY_RUN|PARALLEL|MONITOR|ENGINE|ROOT_DIRECTORY|PROGRAM_DIRECTORY|CI_OPERATION)|UNWIND_(DESTROY|OPTIONS))$/;

/** The provider starts in the folder of the project's `main`. */
function projectFolder(from = process.cwd()): string {
  const isProject = ["yaml", "yml", "json"].some((ending) => existsSync(join(from, `Pulumi.${ending}`)));
  return isProject || dirname(from) === from ? from : projectFolder(dirname(from));
}

async function optionsFor(saved: EnvironmentState): Promise<DestroyOptions> {
  return {
    ...Object.fromEntries(Object.entries(saved).filter(([name]) => FORWARDED.includes(name))),
    ...forwardedOptions(process.env),
    config: await loadConfig(saved.config && resolve(projectFolder(), saved.config)),
    stack: saved.stack,
    env: Object.fromEntries(Object.entries(process.env).filter(([name]) => !PROVIDER_VARIABLES.test(name))),
    onEvent: log,
  };
}

function log(event: UnwindEvent): void {
  const say = (component: string | undefined, text: string): void => console.log(`${component ?? "unwind"}: ${text}`);
  if (event.type === "start") say(undefined, `${event.operation} ${event.environment} on ${event.backend}`);
  if (event.type === "step-start") say(event.step.component, event.step.title);
  if (event.type === "waiting") say(event.component, event.message);
  if (event.type === "output") say(event.component, event.line);
}

const describe = ({ object, cause, code, next }: Blocker): string => `${object}: ${cause} [${code}]\n  → ${next}`;

/** Pulumi prints an error's stack, which would bury the message. */
const failure = (message: string): Error => Object.assign(new Error(message), { stack: "" });

/** Prints the report, and returns why the operation must fail, if it must. */
function printReport(report: Report): string | undefined {
  for (const component of report.components) {
    console.log(`${component.id}: ${component.outcome}`);
    for (const [label, text] of diagnosticRows(component)) console.log(`${component.id}: ${label}: ${text}`);
  }
  return report.exitCode === 0 ? undefined : [conclusionOf(report), ...allBlockers(report).map(describe)].join("\n");
}

const rethrowAsFailure = (error: unknown): never => {
  throw failure(describe(blockerOf(error, "unwind")));
};

async function up(inputs: EnvironmentState, before?: EnvironmentState): Promise<EnvironmentState> {
  const report = await optionsFor(inputs).then(deploy).catch(rethrowAsFailure);
  const unreached = report.components
    .filter(
      ({ name, outcome, counts }) =>
        outcome === "blocked" && counts.before === 0 && (before?.unreached?.includes(name) ?? !before),
    )
    .map(({ name }) => name);
  const outs = {
    ...inputs,
    unreached,
    outcomes: Object.fromEntries(report.components.map(({ id, outcome }) => [id, outcome])),
  };
  const why = printReport(report);
  // With an id, Pulumi records the resource all the same, so that a destroy takes down the part that was deployed.
  if (why) throw Object.assign(failure(why), { id: inputs.stack, properties: outs, reasons: [why] });
  return outs;
}

/** An `up` also deletes a resource that was renamed or removed, and a provider isn't told which operation runs. */
function assertDestroying(): void {
  const { PULUMI_CI_OPERATION: operation, UNWIND_DESTROY: consent } = process.env;
  if (operation ? operation === "destroy" : consent?.trim().toLowerCase() === "true") return;
  const blocker = {
    code: "not-a-destroy",
    object: "Environment",
    cause: `deleting it tears the environment down, but ${operation ? `this Deployment runs "${operation}"` : "nothing shows that this is a destroy"}`,
    next:
      "To tear it down, run a destroy Deployment, or `UNWIND_DESTROY=true pulumi destroy`. If the resource was " +
      "renamed or removed and the environment should stay, drop the old entry with `pulumi state delete URN`.",
  };
  throw failure(describe(blocker));
}

export const provider: dynamic.ResourceProvider<EnvironmentState, EnvironmentState> = {
  check(olds, news) {
    const moved = Boolean(olds.stack) && olds.stack !== news.stack;
    const reason = `it can't change from ${olds.stack}, which would be left behind; destroy that environment first`;
    const dropped = droppedOptions(knownOptions(news, "run")).map((property) => ({
      property,
      reason: "the Environment resource doesn't take this option, and would run without it",
    }));
    return Promise.resolve({ inputs: news, failures: [...(moved ? [{ property: "stack", reason }] : []), ...dropped] });
  },
  // Only the components' own programs can tell whether they have changed.
  diff: () => Promise.resolve({ changes: true }),
  create: async (inputs) => ({ id: inputs.stack, outs: await up(inputs) }),
  update: async (_, olds, news) => ({ outs: await up(news, olds) }),
  async delete(_, saved) {
    assertDestroying();
    const tearDown = (options: DestroyOptions): Promise<Report> => {
      const reached = Object.keys(options.config.components).filter((name) => !saved.unreached?.includes(name));
      return destroy({ ...options, requireExisting: options.requireExisting !== false && reached });
    };
    const why = printReport(await optionsFor(saved).then(tearDown).catch(rethrowAsFailure));
    if (why) throw failure(why);
  },
};
