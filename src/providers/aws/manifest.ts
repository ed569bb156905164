import { resourcesOf, type Resource } from "../../core/state/state.js";
import type { ProviderManifest } from "../shared/manifest.js";
import type { Bucket } from "./access/bucket.js";

export const isCluster = ({ type }: Resource): boolean =>
  type === "aws:eks/cluster:Cluster" || type === "aws-native:eks:Cluster";

export const manifest: ProviderManifest = {
  name: "aws",
  packages: ["aws", "aws-native", "eks"],
  holdsCluster: (state) => resourcesOf(state).some(isCluster),
  findsHosts: true,
  checksDeletionProtection: true,
};

/** Opens an `s3://` backend, to see its locks. The SDK is loaded only for one. */
export const openBucket = async (
  url: string,
  env: Readonly<Record<string, string | undefined>>,
  signal: AbortSignal,
): Promise<Bucket | undefined> =>
  url.startsWith("s3://") ? (await import("./access/bucket.js")).openBucket(url, env, signal) : undefined;
