import type { CodeCatalogue } from "../core/errors.js";

export const codes: CodeCatalogue = {
  "controller-unready": {
    means: "The controller can't listen on its port, or the TeardownPolicy CRD is not installed.",
    remedy: "Choose another `--port`, or apply `deploy/chart/crds`.",
  },
  "policy-invalid": {
    means: "A policy names something in a way that doesn't fit its kind, or names a namespace that is never deleted.",
    remedy: "Edit the policy. The controller checks it again at once.",
  },
  "policy-unknown-kind": {
    means: "A `delete` step names a kind that the controller has never seen served, so it is probably misspelt.",
    remedy: "Correct the step's `kind` and `apiVersion`, or take the step out.",
  },
  "policy-webhook": {
    means: "An admission or conversion webhook doesn't answer, so the API server refuses the controller's request.",
    remedy: "Bring its operator back, or remove the webhook with the command in the message.",
  },
  "policy-refused": {
    means: "The API server refused a request of the controller, for an admission rule, a quota or a fault of its own.",
    remedy: "Fix what the server's message names. The policy is tried again by itself.",
  },
  "policy-self": {
    means: "The policy would delete the controller, its namespace or its CRD, and so could never finish.",
    remedy: "Narrow the step, or run the controller in a namespace of its own or in another cluster.",
  },
  "policy-forbidden": {
    means: "The controller's ServiceAccount, or the remote kubeconfig's user, lacks the right that the message names.",
    remedy: "Add the API group to the chart's `rbac.apiGroups`, or the resource to `rbac.coreResources`.",
  },
  "policy-kubeconfig": {
    means: "The Secret in `kubeconfigSecretRef` is missing, or its kubeconfig would run a command or read a file.",
    remedy: "Put a kubeconfig with an inline token or certificate in a Secret in the controller's namespace.",
  },
  "policy-job": {
    means: "The Job of a `job` or `destroy` step failed, can't start, ran out of time, or was refused by the server.",
    remedy: "Create what its pod lacks, or read its log. Delete the Job to run it again, or edit the step.",
  },
  "policy-unfinished": {
    means: "The controller can't be uninstalled, as a teardown has not finished or a trigger can't be reached.",
    remedy: "Let the policy finish, or [give it up](controller.md#when-a-policy-is-blocked), and uninstall again.",
  },
};
