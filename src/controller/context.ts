import type { Logger } from "pino";
import type { Client } from "../kubernetes/client/client.js";
import type { Cluster } from "../kubernetes/client/discovery.js";
import type { PodSettings } from "../kubernetes/objects/pod-settings.js";
import type { StatusWriter } from "./status-writer.js";
import type { Policy } from "./names.js";

/** The controller itself. */
export interface ControllerInfo {
  readonly namespace: string;
  /** Identifies the controller's own cluster, even when a remote kubeconfig leads to it. */
  readonly namespaceUid: string;
  readonly image?: string;
  /** For the pods of `destroy` steps. */
  readonly podSettings?: PodSettings;
  readonly log: Logger;
  /** A trigger was deleted, and its policy ran no step. */
  readonly onTriggerMissed?: () => void;
}

/** What one reconcile of one policy works with. Its clients abort when the reconcile is interrupted. */
export interface ReconcileContext {
  readonly controller: ControllerInfo;
  readonly policy: Policy;
  readonly statusWriter: StatusWriter;
  /** The client of the controller's own cluster, which holds the policy and its Jobs. */
  readonly homeClient: Client;
  /** The cluster that holds the trigger and the targets. It may be a remote one. */
  readonly cluster: Cluster;
}

/** What it takes to find and delete a step's targets. */
export type TargetContext = Pick<ReconcileContext, "controller" | "policy" | "cluster">;
