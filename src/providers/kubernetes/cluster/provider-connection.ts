/** Connects as one provider resource would, or else with `UNWIND_KUBECONFIG`, where its own credentials won't do. */
import { resolve } from "node:path";
import { UnwindError } from "../../../core/errors.js";
import type { ProviderContext, StackView } from "../../../core/provider/provider.js";
import type { Resource } from "../../../core/state/state.js";
import type { ClusterAccess } from "../../../kubernetes/client/kubeconfig.js";
import { recordedIn } from "../state/recorded-objects.js";
import { findAccessObjects } from "./access.js";
import { accessOf, clusterOf, connect, isFailure, routeOf, selectionOf } from "./connection.js";
import type { ClusterApi, ConnectionFailure } from "./connection.js";
import { hasRecordedUid } from "./identity.js";
import { findLiveObjects } from "./live-objects.js";

export const FRESH_KUBECONFIG = "UNWIND_KUBECONFIG";

export interface ProviderConnection {
  readonly provider: Resource;
  readonly url: string;
  /** Its own settings. Undefined where its kubeconfig is unusable. */
  readonly access?: ClusterAccess;
  /** The settings that replace its own, which were rejected or unusable. */
  readonly fresh?: ClusterAccess;
  readonly result: ClusterApi | ConnectionFailure;
}

export async function connectProvider(
  provider: Resource,
  stack: StackView,
  context: ProviderContext,
): Promise<ProviderConnection> {
  const loaded = await accessOf(selectionOf(provider), stack, provider);
  const access = loaded instanceof UnwindError ? undefined : loaded;
  const known = { provider, access, url: access?.cluster.server ?? "(an unknown Kubernetes cluster)" };
  const result: ProviderConnection["result"] =
    loaded instanceof UnwindError ? { status: "dead", reason: loaded.message } : await connect(loaded, context);
  if (!isFailure(result)) {
    const isLockedOut = stack.env[FRESH_KUBECONFIG] && (await locksItselfOut(provider, result, stack, context));
    const other = isLockedOut ? await connectFresh(provider, access, stack, context) : undefined;
    return typeof other === "object" ? { ...known, ...other } : { ...known, result };
  }
  if (result.status === "unchecked") return { ...known, result };

  // ESC may hand Pulumi a KUBECONFIG, or the variables that a credential plugin needs.
  if (stack.usesEsc && (!access?.inline || (access.user.exec && result.status === "refused"))) {
    const reason = `its settings may come from ESC; without them, ${result.reason}`;
    return { ...known, result: { status: "unchecked", reason } };
  }
  if (!stack.env[FRESH_KUBECONFIG] || (access && result.status === "dead")) return { ...known, result };
  const retried = await connectFresh(provider, access, stack, context);
  return typeof retried === "string"
    ? { ...known, result: { ...result, reason: `${result.reason}; ${FRESH_KUBECONFIG} doesn't help: ${retried}` } }
    : { ...known, ...retried, url: access?.cluster.server ?? retried.fresh.cluster.server };
}

/** Whether the provider deletes something that its own rights come from. */
async function locksItselfOut(
  provider: Resource,
  api: ClusterApi,
  { state }: StackView,
  context: ProviderContext,
): Promise<boolean> {
  const { objects } = recordedIn(state, [provider.urn]);
  return (await findAccessObjects(clusterOf(api, context), objects, objects)).length > 0;
}

/** Resolves to the reason where the fresh kubeconfig can't be used. */
async function connectFresh(
  provider: Resource,
  saved: ClusterAccess | undefined,
  stack: StackView,
  context: ProviderContext,
): Promise<{ result: ClusterApi; fresh: ClusterAccess } | string> {
  const kubeconfig = resolve(stack.env[FRESH_KUBECONFIG] ?? "");
  const named = await accessOf({ ...selectionOf(provider), kubeconfig }, stack, provider);
  const fresh = named instanceof UnwindError ? await accessOf({ kubeconfig }, stack, provider) : named;
  if (fresh instanceof UnwindError) return fresh.message;
  const result = await connect(fresh, context);
  if (isFailure(result)) return result.reason;
  const live = await findLiveObjects(clusterOf(result, context), recordedIn(stack.state, [provider.urn]).objects);
  const sameRoute = saved?.inline && routeOf(saved) === routeOf(fresh);
  return hasRecordedUid(live) || (sameRoute && live.namesakes.length === 0)
    ? { result, fresh }
    : `no object at ${fresh.cluster.server} has a UID that the state records, so it may be another cluster`;
}
