import type { CodeCatalogue } from "../errors.js";

export const codes: CodeCatalogue = {
  "not-preservable": {
    means:
      "`--preserve` names a component that would lose something with its host: its data, or Kubernetes resources of its own.",
    remedy:
      "Give it a `hostedBy`, and a `dataIn` that stays and doesn't stand on that host. `--except` keeps it together with its host. No force word applies.",
  },
};
