import type { ProviderManifest } from "../shared/manifest.js";

export const manifest: ProviderManifest = {
  name: "kubernetes",
  packages: ["kubernetes"],
  drainsClusters: true,
};
