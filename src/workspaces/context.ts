import { blockerOf, type Blocker } from "../core/errors.js";
import { ApiError, isForbidden, type Client } from "../kubernetes/client/client.js";
import type { ParsedRequest, CleanerSettings } from "./options.js";
import type { UserNamespace } from "./user-namespaces.js";
import type { ReportDraft } from "./report.js";
import type { WorkspaceSource } from "./sources/source.js";

/** What a cleaning does. It is the same for every namespace. */
export interface CleanParameters extends Omit<ParsedRequest, "cheToken"> {
  readonly settings: CleanerSettings;
  readonly deleteAll: boolean;
  readonly skipRunning: boolean;
  /** `preview` changes nothing. `stop` is the service's dry run, which stops workspaces. */
  readonly mode: "preview" | "stop" | "delete";
  /** Whether the confirmed plan lists this workspace or entry. Always true where no confirmation was asked for. */
  readonly confirmed: (namespace: string, name: string) => boolean;
}

/** What the cleaning of one namespace works with. */
export interface NamespaceContext extends CleanParameters, UserNamespace {
  /** Its signal aborts on a cancel, at the deadline, or when the Lease is lost. */
  readonly client: Client;
  readonly sources: readonly WorkspaceSource[];
  readonly draft: ReportDraft;
  readonly waiting: (what: string) => void;
}

/** As `blockerOf`, with a code for what the API server refused. */
export function cleaningBlockerOf(error: unknown, object: string): Blocker {
  if (!(error instanceof ApiError)) return blockerOf(error, object);
  const next = isForbidden(error) ? "Grant the rights in docs/service.md." : "Fix that, and run it again.";
  return { code: "workspaces-cluster", object, cause: error.message, next };
}
