import { resourcesOf } from "../../core/state/state.js";
import type { ProviderManifest } from "../shared/manifest.js";

export const manifest: ProviderManifest = {
  name: "aws",
  packages: ["aws", "aws-native", "eks"],
  holdsCluster: (state) => resourcesOf(state).some(({ type }) => type === "aws:eks/cluster:Cluster"),
  findsHosts: true,
  checksDeletionProtection: true,
};
