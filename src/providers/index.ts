/** The built-in providers. Each is loaded only when its manifest says that a state needs it, as some are slow to load. */
import { packagesOf } from "../core/provider/phases.js";
import type { Provider } from "../core/provider/provider.js";
import { packageOf, resourcesOf, type State } from "../core/state/state.js";
import { manifest as aws } from "./aws/manifest.js";
import { clustersIn } from "./generic/clusters.js";
import { genericProvider } from "./generic/index.js";
import { manifest as keycloak } from "./keycloak/manifest.js";
import { manifest as kubernetes } from "./kubernetes/manifest.js";
import { SERVICES } from "./services/table.js";
import type { ProviderManifest } from "./shared/manifest.js";

export { openBucket } from "./aws/manifest.js";

interface BuiltIn extends ProviderManifest {
  load(): Promise<{ provider: Provider }>;
}

const MANIFESTS: readonly BuiltIn[] = [
  { ...aws, load: () => import("./aws/index.js") },
  { ...keycloak, load: () => import("./keycloak/index.js") },
  { ...kubernetes, load: () => import("./kubernetes/index.js") },
  ...SERVICES.map((service) => ({
    name: service.name,
    packages: [service.name],
    load: async () => ({ provider: (await import("./services/hosted-service.js")).hostedService(service) }),
  })),
];

/** A user's provider replaces the built-in one of its name. */
const builtInsBeside = (plugins: readonly Provider[]): BuiltIn[] =>
  MANIFESTS.filter(({ name }) => !plugins.some((plugin) => plugin.name === name));

const load = (manifests: readonly BuiltIn[]): Promise<Provider[]> =>
  Promise.all(manifests.map(async (manifest) => (await manifest.load()).provider));

/** The providers that see this state. `plugins` are the user's own. */
export async function providersFor(state: State, plugins: readonly Provider[]): Promise<Provider[]> {
  const used = new Set(resourcesOf(state).map(packageOf));
  const usesAny = (packages: readonly string[]): boolean => packages.some((name) => used.has(name));
  // A plug-in may know kinds of cluster that no manifest does.
  const mayHoldCluster =
    plugins.length > 0 || clustersIn(state).length > 0 || MANIFESTS.some((it) => it.holdsCluster?.(state));
  const needed = builtInsBeside(plugins).filter((it) => usesAny(it.packages) || (it.drainsClusters && mayHoldCluster));
  const generic = genericProvider(needed.flatMap((it) => (it.checksDeletionProtection ? it.packages : [])));
  return [generic, ...(await load(needed)), ...plugins].filter(
    (provider) => usesAny(packagesOf(provider)) || provider.appliesTo?.(state),
  );
}

/** If so, Pulumi must wait for the probes, or both would spend the same refresh token. */
export const mayRenewLogin = (state: State): boolean => MANIFESTS.some((it) => it.mayRenewLogin?.(state));

/** The providers that may be able to ask a cloud about a dead endpoint's host. */
export const hostFinders = async (plugins: readonly Provider[]): Promise<Provider[]> => [
  ...(await load(builtInsBeside(plugins).filter(({ findsHosts }) => findsHosts))),
  ...plugins,
];
