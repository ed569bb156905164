/** The built-in providers. Each is loaded only when a state calls for it, as some take long to load. */
import { packagesOf } from "../core/provider/phases.js";
import type { Provider } from "../core/provider/provider.js";
import { packageOf, resourcesOf, type State } from "../core/state/state.js";
import { clustersIn, provider as clusters } from "./generic/clusters.js";

const LOADERS: Readonly<Record<string, () => Promise<{ provider: Provider }>>> = {
  aws: () => import("./aws/index.js"),
  keycloak: () => import("./keycloak/index.js"),
  kubernetes: () => import("./kubernetes/index.js"),
};

async function load(wanted: (name: string) => boolean, own: readonly Provider[]): Promise<Provider[]> {
  const needed = Object.entries(LOADERS).filter(([name]) => wanted(name) && !own.some((it) => it.name === name));
  return [...(await Promise.all(needed.map(async ([, loader]) => (await loader()).provider))), ...own];
}

/** The providers that see this state. `own` are the user's. */
export async function providersFor(state: State, own: readonly Provider[]): Promise<Provider[]> {
  const packages = new Set(resourcesOf(state).map(packageOf));
  // A cluster's own stack may be the last with a way in to drain it.
  const holdsCluster =
    clustersIn(state).length > 0 || resourcesOf(state).some(({ type }) => /:eks\/cluster:/.test(type));
  const wanted = (name: string): boolean =>
    packages.has(name) || (name === "kubernetes" && (holdsCluster || own.length > 0));
  return [clusters, ...(await load(wanted, own))].filter(
    (it) => packagesOf(it).some((name) => packages.has(name)) || it.appliesTo?.(state),
  );
}

/** The providers that can ask a cloud about a dead endpoint's host. */
export const hostFinders = (own: readonly Provider[]): Promise<Provider[]> => load((name) => name === "aws", own);
