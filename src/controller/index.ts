/** `unwind controller`: every replica serves health and metrics, and the one that holds the Lease does the work. */
import { messageOf, UnwindError } from "../core/errors.js";
import { durationOption, usageError } from "../core/usage.js";
import { pause } from "../core/time/wait.js";
import { Client, Connection } from "../kubernetes/client/client.js";
import { findKind } from "../kubernetes/client/discovery.js";
import { NAMESPACE } from "../kubernetes/objects/kinds.js";
import { loadAccess } from "../kubernetes/client/kubeconfig.js";
import { takeLease, type LeaseOptions } from "../kubernetes/objects/lease.js";
import { getObject } from "../kubernetes/objects/objects.js";
import { parsePodSettings } from "../kubernetes/objects/pod-settings.js";
import { connect } from "../kubernetes/client/probe.js";
import { startTelemetry, type Telemetry } from "../system/telemetry.js";
import { serveHealth } from "./health.js";
import { policyBlockerOf } from "./blockers.js";
import { Manager } from "./manager.js";
import { registerMetrics } from "./metrics.js";
import { LEADER_LEASE, POLICY } from "./names.js";
import { releaseAll } from "./release.js";
import { isUninstalling } from "./uninstall.js";
import type { ControllerInfo } from "./context.js";

export interface ControllerOptions {
  readonly namespace: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly image?: string;
  readonly host?: string;
  readonly port?: number;
  readonly leaseDuration?: string;
  readonly release?: boolean;
  readonly deployment?: string;
  readonly helmRelease?: string;
  /** As JSON. */
  readonly podSettings?: string;
  readonly signal: AbortSignal;
}

/** Resolves after a clean shutdown. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { namespace, image, signal } = options;
  const duration = durationOption("leaseDuration", options.leaseDuration) ?? 15_000;
  if (duration < 3000 || duration > 3_600_000)
    throw usageError("leaseDuration", "it is out of range", "Give 3s to 1h.");
  for (const option of ["deployment", "helmRelease"] as const) {
    if (options[option] !== undefined && !options.release)
      throw usageError(option, "it needs --release", "Add that, or leave it out.");
  }
  const podSettings = parsePodSettings(options.podSettings);
  const access = await loadAccess(options, { env: process.env, dir: process.cwd() });
  const client = new Client(new Connection(access), signal);
  const telemetry = startTelemetry("controller");
  const lease = { namespace, name: LEADER_LEASE, duration };
  try {
    const isInstalled = findKind(await connect(client), POLICY.group, POLICY.name) !== undefined;
    const own = await getObject(client, { kind: NAMESPACE, name: namespace });
    if (!own)
      throw usageError(
        "namespace",
        `there is no namespace "${namespace}"`,
        "Name the one that the controller runs in.",
      );
    const controller = { namespace, namespaceUid: own.uid, image, podSettings, log: telemetry.log };
    if (options.helmRelease !== undefined && !(await isUninstalling(client, namespace, options.helmRelease))) {
      return telemetry.log.info(`release ${options.helmRelease} is not being uninstalled, so nothing was done`);
    }
    if (options.release)
      return isInstalled ? await releaseAll(client, controller, lease, options.deployment) : undefined;
    if (isInstalled) return await serve(client, controller, lease, telemetry, options);
    const [cause, next] = [`the cluster has no ${POLICY.name} CRD`, "Install the chart, or apply its crds folder."];
    throw new UnwindError({ code: "controller-unready", object: client.server, cause, next });
  } catch (error) {
    if (options.release || !signal.aborted) throw new UnwindError(policyBlockerOf(error, "the controller"));
  }
}

async function serve(
  client: Client,
  controller: ControllerInfo,
  lease: LeaseOptions,
  { log, registry }: Telemetry,
  { host = "127.0.0.1", port = 8081 }: ControllerOptions,
): Promise<void> {
  const metrics = registerMetrics(registry);
  let whyUnready: string | undefined = "starting";
  const server = await serveHealth({ host, port }, registry, () => whyUnready);
  log.info({ host, port }, "started");
  try {
    for (; ; await pause(lease.duration / 8, client.signal)) {
      const taken = await takeLease(client, lease).catch((error: unknown) => {
        client.signal.throwIfAborted();
        if (whyUnready !== messageOf(error)) log.warn(`the Lease can't be taken: ${messageOf(error)}`);
        whyUnready = messageOf(error);
      });
      if (taken) whyUnready = undefined;
      if (!taken || "heldBy" in taken) continue;
      log.info("leading");
      metrics.setLeader(true);
      // The manager gets its own connection, so that Lease renewals never queue behind the policies' requests.
      const connection = new Connection(client.connection.access);
      const manager = new Manager(
        connection,
        { ...controller, onTriggerMissed: () => metrics.triggerMissed() },
        metrics,
      );
      await manager.run(AbortSignal.any([client.signal, taken.signal]));
      metrics.setLeader(false);
      if (taken.signal.aborted) log.warn(`no longer leading: ${messageOf(taken.signal.reason)}`);
      await taken.release();
    }
  } finally {
    server.close();
    server.closeAllConnections();
    log.info("stopped");
  }
}
