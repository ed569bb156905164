import type { CodeCatalogue } from "../../core/errors.js";
import { codes as shared } from "../../kubernetes/codes.js";

export const codes: CodeCatalogue = {
  ...shared,
  "kubernetes-other-cluster": {
    means: "The kubeconfig leads to another cluster than the state records: none of the objects there has its UID.",
    remedy: "Switch back to the context that the stack was deployed with.",
  },
  "kubernetes-unproven": {
    means:
      "The provider uses this machine's kubeconfig, and that cluster has none of the state's objects. They may be gone, or live elsewhere.",
    remedy: "Check the kube context. If it is the right one, `--force unreachable` goes on.",
  },
  "kubernetes-namesake": {
    means:
      "An object of the state was deleted, and another was created with its name. Pulumi deletes by name, so it would delete that one.",
    remedy:
      "`--force unreachable` drops its entry and leaves it alone, and `pulumi refresh` adopts it. For anything but a namespace " +
      "or a CRD, `--force foreign` lets Pulumi delete it.",
  },
  "kubernetes-foreign-instances": {
    means: "The stack owns a CRD whose instances, elsewhere in a cluster that stays, are someone else's.",
    remedy: "Have their owners remove them, or set `retainOnDelete` on the CRD. `--force foreign` deletes them.",
  },
  "kubernetes-namespace-shared": {
    means: "A stack that stays has objects in a namespace that this run would delete.",
    remedy:
      "Destroy that stack first, or set `retainOnDelete` on the namespace. `--force foreign` deletes them with it.",
  },
  "kubernetes-object-shared": {
    means: "A stack that stays records an object that this run would delete.",
    remedy: "Destroy that stack first, or set `retainOnDelete` in this one. `--force foreign` deletes it.",
  },
  "kubernetes-locks-itself-out": {
    means:
      "The provider's own rights come from several objects in its stack. After deleting one, it can't delete the others.",
    remedy:
      "Set `UNWIND_KUBECONFIG` to a kubeconfig with other credentials. If these have rights that RBAC doesn't show, " +
      "`--force unreachable` goes on.",
  },
  "kubernetes-helm-hook": {
    means: "A delete hook of a Helm release fails or doesn't finish, so Helm won't uninstall the release.",
    remedy: "Fix the hook and run the command again. `--force finalizers` skips a hook that has failed.",
  },
  "kubernetes-helm-kind": {
    means: "A Helm release holds a kind that the cluster no longer serves, and its stored manifest may not be changed.",
    remedy: "Install that CRD again, or grant the right to patch the release's Secret.",
  },
  "kubernetes-claim-in-use": {
    means:
      "A pod that the stack doesn't own mounts one of its claims, which Kubernetes won't delete while that pod exists.",
    remedy: "Delete the pod's owner, or set `retainOnDelete` on the claim. No force removes `pvc-protection`.",
  },
};
