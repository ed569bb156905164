import type { CodeCatalogue } from "../core/errors.js";

export const codes: CodeCatalogue = {
  "kubeconfig-unusable": {
    means: "The kubeconfig is missing, is not valid YAML, or lacks the context or cluster that was asked for.",
    remedy: "Fix it, or name another with `KUBECONFIG` or `--kubeconfig`.",
  },
  "kubernetes-unreachable": {
    means: "`unwind drain` got no answer from the API server.",
    remedy:
      "Check the context, the network and any proxy. `kubectl get namespaces` should work with the same settings.",
  },
  "kubernetes-credentials": {
    means: "The API server answers but rejects the credentials, or their plugin can't fetch any.",
    remedy:
      "Log in again. If the credentials are saved in the state, set `UNWIND_KUBECONFIG` to a kubeconfig with fresh ones.",
  },
  "kubernetes-certificate": {
    means:
      "The server's certificate doesn't match the kubeconfig's authority: it was rotated, or this is another server.",
    remedy: "Set `UNWIND_KUBECONFIG` to a current kubeconfig of the same cluster.",
  },
  "kubernetes-not-api": {
    means:
      "Something answers at the kubeconfig's address, but it is not a Kubernetes API: perhaps a proxy or a login page.",
    remedy: "Check the server's address and path, and `HTTPS_PROXY` and `NO_PROXY`.",
  },
  "kubernetes-forbidden": {
    means: "The credentials may not delete a namespace or an object that has to go.",
    remedy: "Grant the rights in docs/kubernetes.md, or use other credentials.",
  },
  "kubernetes-delete-denied": {
    means: "An admission policy or webhook refused a dry run of a namespace's deletion.",
    remedy:
      "Do what its message asks, or exempt the namespace. If it only objects to what the namespace holds, " +
      "`--force finalizers` goes on.",
  },
  "kubernetes-list-failed": {
    means: "A kind in scope can't be listed, often for a dead conversion webhook, so nothing shows that it is empty.",
    remedy: "Fix the webhook or API server that the message names.",
  },
  "kubernetes-api-unavailable": {
    means: "An APIService outside the scope doesn't answer. Until it does, Kubernetes finishes deleting no namespace.",
    remedy: "Fix the Service behind it, or delete the APIService if what it served is gone.",
  },
  "kubernetes-data": {
    means:
      "An object that the stack doesn't declare would be deleted, and stands for a database, a cluster or other infrastructure.",
    remedy: "Move or delete it yourself, or accept the loss with `--force data`.",
  },
  "kubernetes-cascade": {
    means:
      "Someone else's Argo CD or Flux object would be deleted, and its controller would then delete what it manages elsewhere.",
    remedy: "Have its owner move it or switch off its cleanup, or accept the loss with `--force foreign`.",
  },
  "kubernetes-protected": {
    means: "An annotation protects a load balancer from deletion, so its controller would keep its finalizer for ever.",
    remedy:
      "Set the protection to false in the annotation. `--force finalizers` goes on, and leaves the load balancer.",
  },
  "kubernetes-stuck": {
    means: "An object was still there when its time ran out. The message gives its finalizers and the likely cause.",
    remedy:
      "Bring back the controller, or remove the pod that mounts the claim. `--force finalizers` skips a controller's " +
      "cleanup, which may leave something behind. `--resource-timeout` allows more time.",
  },
  "lease-lost": {
    means: "The Lease that keeps replicas apart could not be renewed, so the work stopped before another could begin.",
    remedy: "Check that the API server answers, and that the replicas' clocks agree. Running it again is safe.",
  },
  "kubernetes-recreated": {
    means: "An object came back with the same name and a new UID each time it was deleted.",
    remedy: "Stop the client that the message names. Argo CD and Flux in the same cluster are suspended for you.",
  },
};
