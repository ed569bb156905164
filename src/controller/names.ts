/** The names that the controller leaves in clusters. They are stored there, so they never change. */
import type { Kind } from "../kubernetes/client/discovery.js";
import type { Manifest } from "../kubernetes/objects/objects.js";
import type { PolicySpec, PolicyStatus } from "./policy.js";

export interface Policy extends Manifest {
  readonly spec: PolicySpec;
  readonly status?: PolicyStatus;
}

const group = "pulumi-unwind.dev";

export const POLICY: Kind = {
  group,
  version: "v1",
  name: "TeardownPolicy",
  plural: "teardownpolicies",
  namespaced: false,
};

/** The finalizer on a policy. It lets the controller release the trigger before the policy goes. */
export const POLICY_FINALIZER = `${group}/release-trigger`;

/** The finalizer that a policy puts on its trigger. */
export const finalizerFor = ({ metadata }: Manifest): string => `teardown.${group}/${metadata.name}`;
export const isTriggerFinalizer = (finalizer: string): boolean => finalizer.startsWith(`teardown.${group}/`);

/** The label on a policy's Jobs. Its value is the policy's name. */
export const POLICY_LABEL = `${group}/policy`;

/** Argo CD puts this annotation on what it creates. Its value starts with the Application's name. */
export const ARGO_CD_TRACKING = "argocd.argoproj.io/tracking-id";

export const LEADER_LEASE = "unwind-controller";
