/** The leader's work: it watches policies, Jobs and what their pods need, and queues a reconcile of each policy they affect. */
import { Client, type Connection } from "../kubernetes/client/client.js";
import { JOB } from "../kubernetes/objects/kinds.js";
import { read, type Manifest } from "../kubernetes/objects/objects.js";
import { follow, type Listener } from "../kubernetes/objects/watch.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { setPolicyFinalizer, setFinalizer } from "./finalizers.js";
import { NEEDED_KINDS } from "./job-needs.js";
import { expireJobs } from "./jobs.js";
import { StatusWriter } from "./status-writer.js";
import type { Metrics } from "./metrics.js";
import { finalizerFor, POLICY, POLICY_FINALIZER, POLICY_LABEL, type Policy } from "./names.js";
import { WorkQueue } from "./queue.js";
import { reconcile } from "./reconcile.js";
import { describeReference, findTrigger } from "./references.js";
import { ClusterWatchers } from "./cluster-watchers.js";
import type { ControllerInfo } from "./context.js";
import { policyBlockerOf, StepError } from "./blockers.js";
import { webhookBlockerOf } from "./webhooks.js";

const readsHomeNamespace = ({ spec }: Policy): boolean =>
  spec.kubeconfigSecretRef !== undefined || spec.steps.some((step) => step.job ?? step.destroy);

/** Whether the policy may name this object of the controller's namespace. A false match costs only one reconcile. */
const mentions = (policy: Policy, name: string): boolean =>
  readsHomeNamespace(policy) && JSON.stringify(policy.spec).includes(JSON.stringify(name));

export class Manager {
  readonly #queue = new WorkQueue((name, signal) => this.#process(name, signal));
  readonly #watchers: ClusterWatchers;
  /** Each policy's UID and generation. Our own status writes change neither, so they queue no reconcile. */
  readonly #versions = new Map<string, string>();
  /** Each policy as last read, so that its trigger can be released if the policy is removed by force. */
  readonly #policies = new Map<string, Policy>();

  constructor(
    private readonly connection: Connection,
    private readonly controller: ControllerInfo,
    private readonly metrics: Metrics,
  ) {
    this.#watchers = new ClusterWatchers(connection, controller.namespace, (name, how) => this.#queue.add(name, how));
  }

  /** Resolves once the signal has aborted and all work has ended. */
  async run(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    const client = new Client(this.connection, signal);
    const { namespace, log } = this.controller;
    const enqueue = (which: (policy: Policy) => unknown): void =>
      this.#policies.forEach((policy, name) => which(policy) && this.#queue.add(name));
    const listener = (seen: Listener["seen"], concerns: (policy: Policy) => unknown): Listener => ({
      seen,
      gap: (error) => (error ? log.warn(`a watch failed, and is begun again: ${messageOf(error)}`) : enqueue(concerns)),
    });
    const jobSeen = ({ metadata }: Manifest): void => this.#queue.add(metadata.labels?.[POLICY_LABEL] ?? "");
    const neededSeen = ({ metadata }: Manifest): void => enqueue((policy) => mentions(policy, metadata.name));
    const stopped = new Promise((resolve) =>
      client.signal.addEventListener("abort", () => {
        resolve(this.#queue.stop());
        this.#watchers.close();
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
      ...NEEDED_KINDS.map((kind) => follow(client, kind, { namespace }, listener(neededSeen, readsHomeNamespace))),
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

  async #process(name: string, signal: AbortSignal): Promise<number | undefined> {
    const { controller, metrics } = this;
    const homeClient = new Client(this.connection, signal);
    const ended = metrics.startReconcile();
    let statusWriter: StatusWriter | undefined;
    try {
      const policy = await read<Policy>(homeClient, { kind: POLICY, name });
      const last = this.#policies.get(name);
      if (last && last.metadata.uid !== policy?.metadata.uid) await this.#releaseRemoved(homeClient, last);
      if (!policy) return undefined;
      this.#policies.set(name, policy);
      statusWriter = new StatusWriter(homeClient, policy, controller.log);
      return await this.#reconcile(homeClient, policy, statusWriter);
    } catch (error) {
      if (signal.aborted) return undefined;
      const blocker = policyBlockerOf(error, `${POLICY.name} ${name}`);
      metrics.failed(blocker.code);
      const logOnly = (): void => controller.log.warn({ policy: name, reason: blocker.code }, blocker.cause);
      await (statusWriter?.setBlocked(blocker, error instanceof StepError ? error.step : undefined).catch(logOnly) ??
        logOnly());
      throw error;
    } finally {
      ended(name, statusWriter?.status);
    }
  }

  async #reconcile(homeClient: Client, policy: Policy, statusWriter: StatusWriter): Promise<number | undefined> {
    const { metadata, spec, status } = policy;
    const releasePolicy = (): Promise<undefined> => setPolicyFinalizer(homeClient, policy, false).then(() => undefined);
    // A policy that isn't armed holds no trigger, so it can go even if its cluster is down or its spec is invalid.
    if (metadata.deletionTimestamp && !status?.triggerUID) return releasePolicy();
    let watcher, cluster;
    try {
      watcher = await this.#watchers.forPolicy(policy, homeClient.signal);
      cluster = await watcher.cluster(homeClient.signal, { fresh: status?.phase === "Blocked" });
    } catch (error) {
      if (homeClient.signal.aborted || !metadata.deletionTimestamp || !spec.force.includes("unreachable")) throw error;
      await statusWriter.emitEvent(
        "Warning",
        "Forced",
        `Forced (unreachable): gave up on its cluster: ${messageOf(error)}`,
      );
      return releasePolicy();
    }
    try {
      return await reconcile({ controller: this.controller, policy, statusWriter, homeClient, cluster }, watcher);
    } catch (error) {
      const blocker = await webhookBlockerOf(cluster, policyBlockerOf(error, describeReference(spec.trigger)));
      if (!blocker) throw error;
      throw error instanceof StepError ? new StepError(new UnwindError(blocker), error.step) : new UnwindError(blocker);
    }
  }

  /** A policy whose finalizer was removed by hand would leave its trigger held for ever. Tries once to release it. */
  async #releaseRemoved(homeClient: Client, policy: Policy): Promise<void> {
    const { name, finalizers } = policy.metadata;
    try {
      if (!finalizers?.includes(POLICY_FINALIZER) && !policy.status?.triggerUID) return;
      await expireJobs({ homeClient, policy, controller: this.controller });
      const cluster = await (await this.#watchers.forPolicy(policy, homeClient.signal)).cluster(homeClient.signal);
      const trigger = await findTrigger(cluster, policy);
      if (trigger) await setFinalizer(cluster.client, trigger, finalizerFor(policy), false);
    } catch (error) {
      homeClient.signal.throwIfAborted();
      this.controller.log.warn(
        { policy: name },
        `its trigger may still have finalizer ${finalizerFor(policy)}: ${messageOf(error)}`,
      );
    } finally {
      if (!homeClient.signal.aborted) this.#policies.delete(name);
      this.#watchers.forget(name);
    }
  }
}
