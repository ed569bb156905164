import type { ProviderManifest } from "../shared/manifest.js";

export const manifest: ProviderManifest = {
  name: "keycloak",
  packages: ["keycloak"],
  checksDeletionProtection: true,
};
