import { blockerOf, type Blocker } from "../core/errors.js";
import { ApiError, isForbidden, type Client } from "../kubernetes/client/client.js";
import type { Checked, Site } from "./options.js";
import type { Tenant } from "./owners.js";
import type { Ledger } from "./report.js";
import type { Source } from "./sources/source.js";

/** What is to be done, in every namespace. */
export interface Order extends Omit<Checked, "cheToken"> {
  readonly site: Site;
  readonly deleteAll: boolean;
  /** `look` changes nothing. `stop` is the service's dry run, which stops workspaces. */
  readonly mode: "look" | "stop" | "delete";
  /** Whether the plan that was confirmed, if there was one, shows this workspace or entry. */
  readonly confirmed: (namespace: string, name: string) => boolean;
}

/** The cleaning of one namespace. */
export interface Job extends Order, Tenant {
  /** Its signal ends the job: on a cancel, at the deadline, or when the lease is lost. */
  readonly client: Client;
  readonly sources: readonly Source[];
  readonly ledger: Ledger;
  readonly waiting: (what: string) => void;
}

/** As `blockerOf`, with a code for what the API server refused. */
export function explain(error: unknown, object: string): Blocker {
  if (!(error instanceof ApiError)) return blockerOf(error, object);
  const next = isForbidden(error) ? "Grant the rights in docs/service.md." : "Mend that, and run it again.";
  return { code: "workspaces-cluster", object, cause: error.message, next };
}
