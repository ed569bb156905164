/** The names that the controller leaves in clusters. They are stored there, so they never change. */
import type { Kind } from "../kubernetes/client/discovery.js";
import type { Manifest } from "../kubernetes/objects/objects.js";
import type { Spec, Status } from "./policy.js";

export interface Policy extends Manifest {
  readonly spec: Spec;
  readonly status?: Status;
}

const group = "pulumi-unwind.dev";

export const POLICY: Kind = {
  group,
  version: "v1",
  name: "TeardownPolicy",
  plural: "teardownpolicies",
  namespaced: false,
};

/** On a policy, so that it can let its trigger go before it goes itself. */
export const POLICY_FINALIZER = `${group}/release-trigger`;

/** On a trigger, one for each policy. */
export const holdOf = ({ metadata }: Manifest): string => `teardown.${group}/${metadata.name}`;
export const isHold = (finalizer: string): boolean => finalizer.startsWith(`teardown.${group}/`);

/** On the Jobs of a policy, with its name. */
export const POLICY_LABEL = `${group}/policy`;

export const LEADER_LEASE = "unwind-controller";
