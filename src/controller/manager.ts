/** What the leader does: it turns the watches' news into looks at policies. */
import { Client, type Connection } from "../kubernetes/client/client.js";
import { JOB, SECRET } from "../kubernetes/objects/kinds.js";
import { read, type Manifest } from "../kubernetes/objects/objects.js";
import { follow, type Listener } from "../kubernetes/objects/watch.js";
import { messageOf } from "../core/errors.js";
import { setFinalizer } from "./finalizers.js";
import { expireJobs } from "./jobs.js";
import { blockerFrom, Journal } from "./journal.js";
import type { Metrics } from "./metrics.js";
import { holdOf, POLICY, POLICY_FINALIZER, POLICY_LABEL, type Policy } from "./names.js";
import { WorkQueue } from "./queue.js";
import { findTrigger, guardPolicy, reconcile } from "./reconcile.js";
import { Sites } from "./sites.js";
import type { Self } from "./task.js";
import { StepError } from "./teardown.js";

export class Manager {
  readonly #queue = new WorkQueue((name, signal) => this.#look(name, signal));
  readonly #sites: Sites;
  /** Each policy's UID and generation, which its own status doesn't change. */
  readonly #versions = new Map<string, string>();
  /** Each as last read, for when it is removed by force. */
  readonly #policies = new Map<string, Policy>();

  constructor(
    private readonly connection: Connection,
    private readonly self: Self,
    private readonly metrics: Metrics,
  ) {
    this.#sites = new Sites(connection, self.namespace, (name, how) => this.#queue.add(name, how));
  }

  /** Resolves once the signal has aborted and all work has ended. */
  async run(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const client = new Client(this.connection, signal);
    const { namespace, log } = this.self;
    const wake = (which: (policy: Policy) => unknown): void =>
      this.#policies.forEach((policy, name) => which(policy) && this.#queue.add(name));
    const listener = (seen: Listener["seen"], concerns: (policy: Policy) => unknown): Listener => ({
      seen,
      gap: (error) => (error ? log.warn(`a watch failed, and is begun again: ${messageOf(error)}`) : wake(concerns)),
    });
    const jobSeen = ({ metadata }: Manifest): void => this.#queue.add(metadata.labels?.[POLICY_LABEL] ?? "");
    const secretSeen = ({ metadata }: Manifest): void =>
      wake(({ spec }) => spec.kubeconfigSecretRef?.name === metadata.name);
    const stopped = new Promise((resolve) =>
      client.signal.addEventListener("abort", () => {
        resolve(this.#queue.stop());
        this.#sites.close();
      }),
    );
    await Promise.all([
      follow(
        client,
        POLICY,
        {},
        listener(
          (policy, gone) => this.#policySeen(policy, gone),
          () => true,
        ),
      ),
      follow(
        client,
        JOB,
        { namespace, labelSelector: POLICY_LABEL },
        listener(jobSeen, ({ status }) => status?.run),
      ),
      follow(
        client,
        SECRET,
        { namespace },
        listener(secretSeen, ({ spec }) => spec.kubeconfigSecretRef),
      ),
      stopped,
    ]);
    this.metrics.reset();
  }

  #policySeen({ metadata: { name, uid, generation } }: Manifest, gone: boolean): void {
    const version = `${uid}/${generation}/${gone}`;
    if (this.#versions.get(name) !== version) this.#queue.add(name, { interrupt: true });
    if (gone) this.#versions.delete(name);
    else this.#versions.set(name, version);
  }

  async #look(name: string, signal: AbortSignal): Promise<number | undefined> {
    const { self, metrics } = this;
    const home = new Client(this.connection, signal);
    const ended = metrics.looking();
    let journal: Journal | undefined;
    try {
      const policy = await read<Policy>(home, { kind: POLICY, name });
      const last = this.#policies.get(name);
      if (last && last.metadata.uid !== policy?.metadata.uid) await this.#forget(home, last);
      if (!policy) return undefined;
      this.#policies.set(name, policy);
      journal = new Journal(home, policy, self.log);
      return await this.#reconcile(home, policy, journal);
    } catch (error) {
      if (signal.aborted) return undefined;
      const blocker = blockerFrom(error, `${POLICY.name} ${name}`);
      metrics.failed(blocker.code);
      const unsaid = (): void => self.log.warn({ policy: name, reason: blocker.code }, blocker.cause);
      await (journal?.block(blocker, error instanceof StepError ? error.step : undefined).catch(unsaid) ?? unsaid());
      throw error;
    } finally {
      ended(name, journal?.status.phase);
    }
  }

  async #reconcile(home: Client, policy: Policy, journal: Journal): Promise<number | undefined> {
    const { metadata, spec, status } = policy;
    const leave = (): Promise<undefined> => guardPolicy(home, policy, false).then(() => undefined);
    // Never armed, or done: nothing is held, so it needs no cluster's answer, nor even a valid spec, to go.
    if (metadata.deletionTimestamp && !status?.triggerUID) return leave();
    let site, cluster;
    try {
      site = await this.#sites.of(policy, home.signal);
      cluster = await site.cluster(home.signal, { fresh: status?.phase === "Blocked" });
    } catch (error) {
      if (home.signal.aborted || !metadata.deletionTimestamp || !spec.force.includes("unreachable")) throw error;
      await journal.event("Warning", "Forced", `Forced (unreachable): gave up on its cluster: ${messageOf(error)}`);
      return leave();
    }
    return reconcile({ self: this.self, policy, journal, home, cluster }, site);
  }

  /** A policy whose finalizer was removed by hand must not leave its trigger held for ever. It gets one try. */
  async #forget(home: Client, policy: Policy): Promise<void> {
    const { name, finalizers } = policy.metadata;
    try {
      if (!finalizers?.includes(POLICY_FINALIZER) && !policy.status?.triggerUID) return;
      await expireJobs({ home, policy, self: this.self });
      const cluster = await (await this.#sites.of(policy, home.signal)).cluster(home.signal);
      const trigger = await findTrigger({ cluster, policy });
      if (trigger) await setFinalizer(cluster.client, trigger, holdOf(policy), false);
    } catch (error) {
      home.signal.throwIfAborted();
      this.self.log.warn(
        { policy: name },
        `its trigger may still have finalizer ${holdOf(policy)}: ${messageOf(error)}`,
      );
    } finally {
      if (!home.signal.aborted) this.#policies.delete(name);
      this.#sites.forget(name);
    }
  }
}
