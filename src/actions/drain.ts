import { blockerOf, UnwindError } from "../core/errors.js";
import { emit } from "../core/report/events.js";
import type { Diagnostics } from "../core/plan/plan.js";
import type { Findings } from "../core/provider/provider.js";
import { mergeFindings } from "../core/report/diagnostics.js";
import { EXIT_CODES, resultOf, type Result } from "../core/report/report.js";
import { Redactor } from "../core/state/secrets.js";
import { suggest } from "../core/text.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import type { Cluster } from "../kubernetes/client/discovery.js";
import { findDenial } from "../kubernetes/drain/admission.js";
import { drainScope } from "../kubernetes/drain/drain.js";
import { isSystemNamespace, NAMESPACE, NAMESPACE_NAME } from "../kubernetes/objects/kinds.js";
import { loadAccess } from "../kubernetes/client/kubeconfig.js";
import { deleteNamespaces } from "../kubernetes/drain/delete-namespaces.js";
import { describe, getObject, type KubeObject } from "../kubernetes/objects/objects.js";
import { resumePaused, withResume } from "../kubernetes/drain/pauses.js";
import { previewDrain } from "../kubernetes/drain/preview.js";
import { connect } from "../kubernetes/client/probe.js";
import type { DrainContext } from "../kubernetes/drain/scope.js";
import { cancelled, deadline } from "../core/time/deadline.js";
import { usageError } from "../core/usage.js";
import { checkOptionNames } from "../config/option-names.js";
import { limitsOf, type DestroyOptions } from "../config/options.js";

const FORCE = ["finalizers", "data", "foreign"] as const;

type Shared = "env" | "signal" | "onEvent" | "dryRun" | "timeout" | "resourceTimeout" | "finalizerGrace";

export interface DrainOptions extends Pick<DestroyOptions, Shared> {
  readonly namespaces: readonly string[];
  /** A path, or the contents. By default it is found as `kubectl` finds it. */
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly force?: readonly (typeof FORCE)[number][];
  /** Asked before the first change, unless the drain is refused or has nothing to do. False cancels. */
  readonly confirm?: (plan: DrainPlan) => boolean | Promise<boolean>;
}

export interface DrainPlan extends Diagnostics {
  readonly server: string;
  readonly context: string;
  /** What it does, in order; nothing where every namespace is absent. */
  readonly steps: readonly string[];
}

/** What a drain did. Later releases may add fields without raising `version`. */
export interface DrainReport extends DrainPlan {
  readonly version: 1;
  readonly operation: "drain";
  readonly dryRun: boolean;
  readonly result: Result;
  readonly exitCode: number;
  readonly start: string;
  readonly end: string;
  readonly namespaces: readonly {
    readonly name: string;
    readonly outcome: "destroyed" | "absent" | "planned" | "blocked" | "failed";
  }[];
}

/**
 * Drains namespaces that no stack owns, or that are stuck, and deletes them.
 * @returns the report, also of a drain that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a usable kubeconfig.
 */
export async function drain(options: DrainOptions): Promise<DrainReport> {
  const start = new Date().toISOString();
  const warnings = checkOptionNames(options, "drain");
  const names = checkOptions(options);
  const { timeout, resourceTimeout = 600_000, finalizerGrace } = limitsOf({ ...options, confirm: undefined });
  const access = await loadAccess(options, { env: options.env ?? process.env, dir: process.cwd() });
  const { conceal, redact } = new Redactor();
  const connection = new Connection(access, conceal);
  const findings: Findings[] = [{ warnings }];
  const context: DrainContext = {
    deleteTimeoutMs: resourceTimeout,
    finalizerGraceMs: finalizerGrace,
    forced: (word) => options.force?.some((given) => given === word) ?? false,
    report: (found) => void findings.push(found),
    waiting(message) {
      awaited = redact(message);
      emit(options.onEvent, access.context, { type: "waiting", message: awaited });
    },
  };
  let awaited: string | undefined;
  let steps: readonly string[] = [];
  let outcome: DrainReport["namespaces"][number]["outcome"] = "blocked";
  let present: readonly KubeObject[] | undefined;
  const planOf = (): DrainPlan => ({
    server: access.cluster.server,
    context: access.context,
    steps,
    ...mergeFindings(findings, context.forced),
  });

  let used = 0;
  /** Counts the work against `--timeout`. The time that a person takes to confirm falls between two calls. */
  async function timed<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const clock = deadline([options.signal], { of: "the drain", setting: "--timeout", total: timeout, used });
    const began = performance.now();
    return work(new Client(connection, clock.signal)).finally(() => {
      used += performance.now() - began;
      clock.clear();
    });
  }

  try {
    const cluster = await timed(connect);
    const found = await timed((client) => planDrain({ ...cluster, client }, names, context));
    ({ present, steps } = found);
    if (planOf().blockers.length === 0) outcome = "planned";
    if (outcome === "planned" && !options.dryRun && found.present.length > 0) {
      outcome = "blocked";
      if (options.confirm && !(await options.confirm(planOf()))) throw cancelled("it was not confirmed");
      outcome = "failed";
      await timed(async (client) => {
        const work = { cluster: { ...cluster, client }, scope: scopeOf(found.present), context };
        await withResume(work, async () => {
          await drainScope(work);
          await deleteNamespaces(work, found.present);
        });
      });
      outcome = "destroyed";
    } else if (outcome === "planned" && !options.dryRun) {
      // A run that was killed may have left something paused.
      await resumePaused({ cluster, scope: { namespaces: new Set(names) }, context }, true);
    }
  } catch (error) {
    const blocker = blockerOf(error, access.cluster.server);
    const waited = ["timed-out", "cancelled"].includes(blocker.code) && awaited ? `, waiting for ${awaited}` : "";
    findings.push({ blockers: [{ ...blocker, cause: redact(blocker.cause) + waited, force: undefined }] });
  }

  const plan = planOf();
  const dryRun = options.dryRun ?? false;
  const ended = resultOf(plan.blockers, outcome === "failed");
  const result = ended === "succeeded" && plan.leaks.length > 0 && !dryRun ? "leaked" : ended;
  const namespaces = names.map((name) => {
    return { name, outcome: present?.every((it) => it.name !== name) ? ("absent" as const) : outcome };
  });
  return {
    version: 1,
    operation: "drain",
    dryRun,
    result,
    exitCode: EXIT_CODES[result],
    start,
    end: new Date().toISOString(),
    namespaces,
    ...plan,
  };
}

function checkOptions({ namespaces, force = [] }: DrainOptions): string[] {
  if (!Array.isArray(namespaces) || namespaces.length === 0) {
    throw usageError("namespace", "it names no namespace", "Name at least one.");
  }
  const names = [...new Set(namespaces.map((name) => String(name).trim()))];
  for (const name of names) {
    if (!NAMESPACE_NAME.test(name)) {
      throw usageError(
        "namespace",
        `"${name.slice(0, 80)}" is not a valid namespace name`,
        "Use lower case, digits and dashes.",
      );
    }
    if (!isSystemNamespace(name)) continue;
    const cause = "a cluster can't do without it, so it is never drained";
    throw new UnwindError({ code: "usage", object: `Namespace ${name}`, cause, next: "Name another namespace." });
  }
  const unknown = force.find((word) => !FORCE.includes(word));
  if (unknown !== undefined)
    throw usageError("force", `"${unknown}" is not a force word that a drain takes`, suggest(unknown, FORCE));
  return names;
}

const scopeOf = (namespaces: readonly KubeObject[]): { namespaces: Set<string> } => ({
  namespaces: new Set(namespaces.map(({ name }) => name)),
});

async function planDrain(
  cluster: Cluster,
  names: readonly string[],
  context: DrainContext,
): Promise<{ present: KubeObject[]; steps: string[] }> {
  const found = await Promise.all(names.map((name) => getObject(cluster.client, { kind: NAMESPACE, name })));
  const present = found.filter((it) => it !== undefined);
  if (present.length === 0) return { present, steps: [] };
  const warnings = present
    .filter(({ creator, terminating }) => creator?.startsWith("pulumi-") && !terminating)
    .map(
      (it) => `${describe(it)} was made by Pulumi, so a stack may still record it; \`unwind destroy\` drains it too`,
    );
  const scope = scopeOf(present);
  const [{ details }, denials] = await Promise.all([
    previewDrain(cluster, scope, context),
    Promise.all(present.map((namespace) => findDenial(cluster.client, scope, namespace))),
  ]);
  context.report({ warnings, blockers: denials.flatMap((it) => it?.blocker ?? []) });
  return { present, steps: [...details, ...present.map((it) => `delete ${describe(it)}, with all that it holds`)] };
}
