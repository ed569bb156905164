/** The reply that callers rely on, with the structured results beside it. */
import type { Blocker } from "../core/errors.js";
import { mergeOutcomes, entryLine, type NamespaceReport, type WorkspacesReport } from "../workspaces/report.js";

export interface CleanReply extends Pick<NamespaceReport, "workspaces" | "entries" | "warnings" | "blockers"> {
  readonly code: 0 | 1;
  readonly message: string;
  readonly details: string;
}

const CODES_BY_STATUS = {
  400: ["request-invalid"],
  401: ["token-invalid"],
  403: ["token-forbidden", "workspaces-owner"],
  409: ["workspaces-running", "workspaces-busy", "workspaces-error"],
  429: ["service-busy"],
  502: ["che-failed", "workspaces-list", "workspaces-list-owner", "workspaces-cluster"],
  503: ["keys-unavailable", "cancelled", "lease-lost"],
  504: ["timed-out"],
};

export function statusOf({ blockers: [first] }: CleanReply): number {
  if (!first) return 200;
  const [status] = Object.entries(CODES_BY_STATUS).find(([, codes]) => codes.includes(first.code)) ?? [];
  return Number(status ?? (first.code.startsWith("kubernetes-") ? 502 : 500));
}

export function replyOf(report: Pick<WorkspacesReport, "namespaces" | "blockers">): CleanReply {
  const { workspaces, entries, blockers } = mergeOutcomes(report);
  const [first, ...others] = blockers;
  const more = others.length > 0 ? ` (and ${others.length} more)` : "";
  return {
    code: first ? 1 : 0,
    message: first ? `${first.object}: ${first.cause}${more}. ${first.next}` : "",
    details: entries.map((entry) => `${entryLine(entry)}\n`).join(""),
    workspaces,
    entries,
    warnings: report.namespaces.flatMap(({ warnings }) => warnings),
    blockers,
  };
}

export const refusal = (blocker: Blocker): CleanReply => replyOf({ namespaces: [], blockers: [blocker] });
