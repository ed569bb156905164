import type { State } from "../../core/state/state.js";

/** What is known of a built-in provider before it is loaded. A manifest imports nothing that is slow to load. */
export interface ProviderManifest {
  readonly name: string;
  /** It is loaded for a state that uses any of these Pulumi packages. */
  readonly packages: readonly string[];
  /** Whether this state has one of its Kubernetes clusters. */
  holdsCluster?(state: State): boolean;
  /** It is also loaded for a state that holds a cluster, since that stack may be the last with a way in to drain it. */
  readonly drainsClusters?: boolean;
  /** Whether its probe of this state, whose secrets may be sealed, might renew a login that Pulumi uses too. */
  mayRenewLogin?(state: State): boolean;
  /** It implements `findHost`, so it is loaded whenever an endpoint is dead. */
  readonly findsHosts?: boolean;
  /** It checks its packages' deletion protection itself, so the generic provider leaves them out. */
  readonly checksDeletionProtection?: boolean;
}
