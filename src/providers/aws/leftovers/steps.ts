/** The steps around a cluster's end: wait for its balancers, clear its network, and see what is left. */
import { UnwindError } from "../../../core/errors.js";
import type { Findings, ProviderStep, RemainingResource, StepContext } from "../../../core/provider/provider.js";
import { truncateList } from "../../../core/text.js";
import { waitFor } from "../../../core/time/wait.js";
import { checking, reasonOf } from "../access/faults.js";
import { openSession, type Access } from "../access/session.js";
import { findCluster } from "../eks.js";
import { labelOfMade, takeInventory } from "./inventory.js";
import { sortOut } from "./sort.js";
import { noteOnVpc, type Subject } from "./subjects.js";
import { sweep, type Ledger, type Swept } from "./sweep.js";

export interface Watch {
  readonly access: Access;
  readonly subject: Subject;
  readonly ledger: Ledger;
}

const BALANCING = ["load balancer", "target group", "security group"] as const;

/** `cluster` is its URN. */
export function balancersStep({ access, subject, ledger }: Watch, cluster: string): ProviderStep {
  return {
    kind: "wait",
    title: `wait until AWS shows the load balancers of cluster ${subject.name} gone`,
    runsBefore: [cluster],
    async run(context) {
      const { signal } = context;
      const session = openSession(access, context);
      let left: string[] = [];
      let notChecked: readonly string[] = [];
      const started = performance.now();
      async function look(): Promise<string | undefined> {
        const inventory = await takeInventory(session, { vpc: subject.vpc, kinds: BALANCING, signal });
        const { ours } = sortOut(inventory.made, subject, ledger.managed, context.volumes);
        left = ours.filter(({ balancing }) => balancing).map(labelOfMade);
        notChecked = inventory.notChecked;
        if (left.length > 0) return `${truncateList(left)} to go`;
        const again = inventory.faulty && performance.now() - started < context.finalizerGraceMs;
        return again ? "AWS to list the load balancers" : undefined;
      }

      // Patience is for controllers at work. A cluster that is gone has none, and under force they aren't needed.
      const gone = await findCluster(session, subject.name).then(
        (live) => !live,
        () => false,
      );
      const forced = context.forced("leftovers");
      const within =
        gone || forced ? Math.min(context.finalizerGraceMs, context.deleteTimeoutMs) : context.deleteTimeoutMs;
      await waitFor(look, { within, signal, onWaiting: (what) => context.waiting(what), maxPause: 5000 });
      context.report({ notChecked });
      if (left.length > 0 && !forced) {
        throw new UnwindError({
          code: "aws-balancers-remain",
          object: `cluster ${subject.name}`,
          cause: `AWS still shows ${truncateList(left, 10)}`,
          next: "Delete the Services and Ingresses behind them while their controller runs, and run the command again; or pass --force leftovers.",
          force: "leftovers",
        });
      }

      if (!subject.vpc || !ledger.going.has(subject.vpc)) return;
      await noteOnVpc(session, subject).catch((error: unknown) => {
        signal.throwIfAborted();
        const warning = `A second run may not know that cluster ${subject.name} ran in ${subject.vpc}, which couldn't be tagged`;
        context.report({ warnings: [`${warning}: ${reasonOf(error)}`] });
      });
    },
  };
}

/** Sweeps where EKS shows the cluster gone, and reports all but the leaks, which a later step may yet delete. */
async function sweepIfGone({ access, subject, ledger }: Watch, context: StepContext): Promise<Swept | undefined> {
  const session = openSession(access, context);
  let swept: Swept | undefined;
  const findings = await checking(
    `Leftovers of cluster ${subject.name}`,
    context.signal,
    async (): Promise<Findings> => {
      if (await findCluster(session, subject.name)) return {};
      swept = await sweep(session, subject, ledger, context);
      return { retained: swept.retained, notChecked: swept.notChecked };
    },
  );
  context.report(findings);
  return swept;
}

function leaksOf({ ours, named, refusals }: Swept, { name }: Subject): RemainingResource[] {
  const leaks = ours.map((item) => {
    const refusal = refusals.get(item.id) ?? (item.state === "attached" ? "it is still in use" : undefined);
    return { object: labelOfMade(item), reason: `left by cluster ${name}${refusal ? `; ${refusal}` : ""}` };
  });
  return [...leaks, ...named];
}

/**
 * Runs between a cluster's end and its network's. Pulumi would try for many minutes to delete a subnet that a leftover
 * holds, and then not say which; so where the VPC goes with this stack (`ownsVpc`), this step fails first, naming it.
 */
export function networkStep(watch: Watch, first: readonly string[], ownsVpc: boolean): ProviderStep {
  const { subject } = watch;
  return {
    kind: "wait",
    title: `make sure that cluster ${subject.name} has left nothing in ${subject.vpc ?? "its network"}`,
    destroyFirst: first,
    async run(context) {
      const swept = await sweepIfGone(watch, context);
      const holding = swept?.ours.filter(({ kind }) => kind !== "volume" && kind !== "target group") ?? [];
      if (!swept || !ownsVpc || holding.length === 0) return;
      context.report({ leaks: leaksOf(swept, subject) });
      const forced = context.forced("leftovers");
      throw new UnwindError({
        code: "aws-leftovers",
        object: subject.vpc ?? `cluster ${subject.name}`,
        cause: `cluster ${subject.name} is gone, but has left ${truncateList(holding.map(labelOfMade), 10)} in it`,
        next: forced
          ? "The list of leaks says why each couldn't be deleted. Mend that, and run the command again."
          : "Run the command again with --force leftovers, or delete them yourself first.",
        ...(!forced && { force: "leftovers" }),
      });
    },
  };
}

export function verifyStep(watch: Watch): ProviderStep {
  return {
    kind: "verify",
    title: `look for what cluster ${watch.subject.name} has left in AWS`,
    async run(context) {
      const swept = await sweepIfGone(watch, context);
      if (swept) context.report({ leaks: leaksOf(swept, watch.subject) });
    },
  };
}
