import type { Cluster } from "@aws-sdk/client-eks";
import type { Blocker } from "../../core/errors.js";
import { textOf } from "../../core/state/properties.js";
import type { Facts } from "../../core/provider/provider.js";
import { isDeleted, labelOf, resourcesOf, type Resource, type State } from "../../core/state/state.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { ignoreErrors } from "./access/errors.js";
import type { Session } from "./access/session.js";
import { isCluster } from "./manifest.js";

export const clusterName = (cluster: Resource): string => textOf(cluster, "name") ?? cluster.id ?? "";

export const clusterEndpoints = (state: State): NonNullable<Facts["serves"]> =>
  resourcesOf(state)
    .filter(isCluster)
    .flatMap((cluster) => {
      const url = textOf(cluster, "endpoint");
      return url ? [{ url, ends: isDeleted(cluster) }] : [];
    });

/** Undefined only if EKS itself says that there is no such cluster. Any other failure is thrown, even a bare 404. */
export async function findCluster(session: Session, name: string): Promise<Cluster | undefined> {
  const eks = await session.client("eks");
  const answer = await eks.describeCluster({ name }).catch(ignoreErrors(/^ResourceNotFoundException$/));
  if (answer && !answer.cluster) throw new Error("the answer is not one of EKS");
  return answer?.cluster;
}

/** Pulumi deletes a cluster by name, so it would delete a newer one of that name. EKS never reuses an endpoint. */
export function checkClusterReplaced(recorded: Resource, live: Cluster | undefined): Blocker | undefined {
  const endpoint = textOf(recorded, "endpoint");
  if (!endpoint || !live?.endpoint || normalizeAddress(endpoint) === normalizeAddress(live.endpoint)) return undefined;
  const createdApartMs = Math.abs(Date.parse(textOf(recorded, "createdAt") ?? "") - (live.createdAt?.getTime() ?? NaN));
  if (createdApartMs < 1000) return undefined;
  return {
    code: "aws-cluster-replaced",
    object: labelOf(recorded),
    cause: `the state records the cluster at ${endpoint}, but the one now named ${live.name} is at ${live.endpoint}`,
    next: `If it is someone else's, run \`pulumi state delete\` on this entry and those that depend on it.`,
    force: "foreign",
  };
}
