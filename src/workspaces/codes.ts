import type { CodeCatalogue } from "../core/errors.js";

export const codes: CodeCatalogue = {
  "workspaces-owner": {
    means: "The namespace is another user's, or nobody's. Nothing was changed.",
    remedy: "Check its `che.eclipse.org/username` annotation, and `--namespace-template` if it has none.",
  },
  "workspaces-unknown-user": {
    means: "The user has neither a namespace nor a workspace, so nothing was cleaned.",
    remedy: "Check the name against those that the message suggests, the context and `--namespace-template`.",
  },
  "workspaces-error": {
    means: "A DevWorkspace is in phase `Error`: its operator failed to clean up after it, and doesn't try again.",
    remedy: "Fix what the operator's message names, or run the command in the message. Then clean again.",
  },
  "workspaces-no-source": {
    means: "The cluster has no DevWorkspaces and no classic Che is named, so every folder would look like an orphan.",
    remedy: "Give `--che-url`, or use the context of the cluster that runs Che.",
  },
  "workspaces-busy": {
    means: "Another cleaning holds the namespace's Lease, and didn't end within `--lock-wait`.",
    remedy: "Try again. The Lease of one that was killed runs out after 15 s.",
  },
  "workspaces-running": {
    means: "Orphan folders are removed only while every workspace of the user is stopped.",
    remedy: "Stop those that the message names. With `--all`, `--skip-running` passes over such users.",
  },
  "workspaces-list": {
    means: "The list of workspaces could not be read whole, so no folder was judged by it.",
    remedy: "Check that `--che-url` is Che's API, and try again when fewer workspaces are being made or deleted.",
  },
  "workspaces-list-owner": {
    means: "Che was asked for one user's workspaces and gave another's, so the list says nothing of this volume.",
    remedy: "Check that Che and the namespace spell the user's name alike, or use the user's own token.",
  },
  "workspaces-volume": {
    means: "The volume could not be read, an entry could not be removed, or a deleted workspace's files remain.",
    remedy:
      "Check `--image`, `--run-as-user` and the namespace's quota, or `--claims` or `--volume-dir`. Running it again is safe.",
  },
  "workspaces-cluster": {
    means: "The API server refused a request of a cleaning, for a missing right, a quota or an admission rule.",
    remedy: "Grant the rights in docs/service.md, or fix what the message names.",
  },
  "che-failed": {
    means: "Classic Che didn't answer, or refused a request. A 503 is tried again for two minutes.",
    remedy:
      "Check `--che-url`. A 401 midway means that the token ran out: go on with a new one. For another user's " +
      "workspaces, the token needs rights in Che itself.",
  },
};
