/** One log line for each request to clean, and the metrics that add them up. */
import type { IncomingHttpHeaders } from "node:http";
import { Counter, Gauge, Histogram } from "prom-client";
import { metricNamer, type Telemetry } from "../system/telemetry.js";
import type { CleaningQueue } from "./queue.js";
import type { CleanReply } from "./reply.js";
import type { RequestParameters } from "./request.js";
import type { Bearer } from "./tokens.js";

/** What is known of a request so far. */
export interface AuditRecord {
  readonly method: string;
  readonly headers: IncomingHttpHeaders;
  readonly startedAt: number;
  bearer?: Bearer;
  parameters?: RequestParameters;
}

export type Audit = (record: AuditRecord, status: number, reply: CleanReply) => void;

export function startAudit({ log, registry }: Telemetry, queue: Pick<CleaningQueue, "running" | "queued">): Audit {
  const metric = metricNamer(registry, "unwind");
  const requests = new Counter({ ...metric("clean_requests_total", "Requests to clean"), labelNames: ["status"] });
  const buckets = [0.1, 1, 5, 15, 60, 300, 600];
  const durations = new Histogram({ ...metric("clean_duration_seconds", "Time to the reply"), buckets });
  const workspaces = new Counter(metric("workspaces_deleted_total", "Workspaces deleted"));
  const entries = new Counter(metric("volume_entries_removed_total", "Entries removed from volumes"));
  const inFlightGauge: Gauge = new Gauge({
    ...metric("cleanings_in_flight", "Cleanings under way"),
    collect: () => inFlightGauge.set(queue.running),
  });
  const queuedGauge: Gauge = new Gauge({
    ...metric("cleanings_queued", "Requests that wait for their turn"),
    collect: () => queuedGauge.set(queue.queued),
  });

  return ({ method, headers, startedAt, bearer, parameters }, status, reply) => {
    const seconds = Math.round(performance.now() - startedAt) / 1000;
    const deleted = reply.workspaces.filter(({ outcome }) => outcome === "deleted").length;
    const removed = reply.entries.filter(({ outcome }) => outcome === "removed").length;
    requests.inc({ status });
    durations.observe(seconds);
    workspaces.inc(deleted);
    entries.inc(removed);
    // The URL and the other headers stay out, as a caller may have put a token there.
    const header = (name: string): string | undefined => headers[name]?.toString().slice(0, 200);
    const line = {
      requestId: header("x-request-id"),
      identityId: header("x-identity-id"),
      namespace: header("x-user-namespace"),
      subject: bearer?.subject,
      admin: bearer?.isAdmin,
      method,
      ...parameters,
      status,
      stopped: reply.workspaces.filter(({ stopped }) => stopped).length,
      deleted,
      removed,
      seconds,
      ...(reply.code === 1 && { blocker: reply.blockers[0]?.code, error: reply.message }),
    };
    log[status >= 500 ? "error" : "info"](line, "audit");
  };
}
