import { textOf } from "../../core/state/properties.js";
import { resourcesOf } from "../../core/state/state.js";
import { isInline } from "../../kubernetes/client/inline.js";
import type { ProviderManifest } from "../shared/manifest.js";

export const manifest: ProviderManifest = {
  name: "kubernetes",
  packages: ["kubernetes"],
  drainsClusters: true,
  // A kubeconfig's file may hold a refresh token that works only once.
  mayRenewLogin: (state) =>
    resourcesOf(state).some((it) => it.type === "pulumi:providers:kubernetes" && !isInline(textOf(it, "kubeconfig"))),
};
