import type { Logger } from "pino";
import type { Client } from "../kubernetes/client/client.js";
import type { Cluster } from "../kubernetes/client/discovery.js";
import type { Journal } from "./journal.js";
import type { Policy } from "./names.js";

/** The controller itself. */
export interface Self {
  readonly namespace: string;
  /** By which it knows its own cluster, whatever kubeconfig leads there. */
  readonly namespaceUid: string;
  readonly image?: string;
  readonly log: Logger;
}

/** One look at one policy. Its clients end when the look is interrupted. */
export interface Task {
  readonly self: Self;
  readonly policy: Policy;
  readonly journal: Journal;
  /** Where the policy and its Jobs are. */
  readonly home: Client;
  /** Where its trigger and its targets are. */
  readonly cluster: Cluster;
}
