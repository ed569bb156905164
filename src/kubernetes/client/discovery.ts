/** Which kinds a cluster serves. */
import { ApiError, type Client } from "./client.js";

export interface Kind {
  readonly group: string;
  readonly version: string;
  readonly name: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly categories?: readonly string[];
}

export interface Discovery {
  /** Every kind that can be listed and deleted, in its preferred version. */
  readonly kinds: readonly Kind[];
  /** APIs that are registered but don't answer, named as their APIServices are: `v1beta1.metrics.k8s.io`. */
  readonly unavailable: readonly string[];
}

/** A cluster as one task sees it. */
export interface Cluster extends Discovery {
  readonly client: Client;
}

interface ServedApi {
  readonly group: string;
  readonly version: string;
  /** Undefined where the API doesn't answer. */
  readonly resources?: readonly (Omit<Kind, "group" | "version"> & { readonly verbs?: readonly string[] })[];
}

/** The answer at `/api` or `/apis`: aggregated (`items`) since Kubernetes 1.30, and a bare index before. */
interface ApiIndex {
  readonly kind?: string;
  readonly versions?: readonly string[];
  readonly groups?: readonly { name: string; versions: readonly { version: string }[] }[];
  readonly items?: readonly {
    metadata: { name?: string };
    versions: readonly {
      version: string;
      freshness?: string;
      resources?: readonly {
        resource: string;
        responseKind?: { kind: string };
        scope: string;
        verbs?: string[];
        categories?: string[];
      }[];
    }[];
  }[];
}

interface ResourceList {
  readonly resources: { name: string; kind: string; namespaced: boolean; verbs?: string[]; categories?: string[] }[];
}

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const TIMEOUT_MS = 15_000;

export const apiPathOf = ({ group, version }: Pick<Kind, "group" | "version">): string =>
  group ? `/apis/${group}/${version}` : `/api/${version}`;

export const findKind = ({ kinds }: Discovery, group: string, name: string): Kind | undefined =>
  kinds.find((kind) => kind.group === group && kind.name === name);

/** `widgets.example.com`: the name of a CRD, and of a resource in RBAC messages. */
export const resourceOf = ({ plural, group }: Kind): string => (group ? `${plural}.${group}` : plural);

export const groupOf = (apiVersion: string): string => apiVersion.split("/").at(-2) ?? "";

export async function discover(client: Client): Promise<Discovery> {
  // One after the other, so that a server that is down or rejects us is asked once.
  const served = [...(await listApis(client, "/api")), ...(await listApis(client, "/apis"))];
  const kinds = new Map<string, Kind>();
  for (const { group, version, resources = [] } of served) {
    for (const { verbs = [], ...resource } of resources) {
      const kind = { group, version, ...resource };
      const usable = verbs.includes("list") && verbs.includes("delete") && !kind.plural.includes("/");
      if (usable && !kinds.has(resourceOf(kind))) kinds.set(resourceOf(kind), kind);
    }
  }
  const unavailable = served.filter(({ resources }) => !resources).map(({ group, version }) => `${version}.${group}`);
  return { kinds: [...kinds.values()], unavailable };
}

async function listApis(client: Client, path: string): Promise<ServedApi[]> {
  const index = await client.request<ApiIndex | null>({ path, accept: AGGREGATED, within: TIMEOUT_MS });
  if (!index?.kind?.startsWith("API")) throw new ApiError(200, `its answer to ${path} is not a list of APIs`);
  if (index.items) {
    return index.items.flatMap(({ metadata, versions }) =>
      versions.map(({ version, freshness, resources = [] }) => ({
        group: metadata.name ?? "",
        version,
        resources:
          freshness === "Stale"
            ? undefined
            : resources.map(({ resource, responseKind, scope, verbs, categories }) => ({
                name: responseKind?.kind ?? "",
                plural: resource,
                namespaced: scope === "Namespaced",
                verbs,
                categories,
              })),
      })),
    );
  }
  const apis = [
    ...(index.versions ?? []).map((version) => ({ group: "", version })),
    ...(index.groups ?? []).flatMap(({ name, versions }) => versions.map(({ version }) => ({ group: name, version }))),
  ];
  return Promise.all(
    apis.map(async (api) => {
      const list = await client.request<ResourceList>({ path: apiPathOf(api), within: TIMEOUT_MS }).catch(() => {
        client.signal.throwIfAborted();
      });
      const resources = list?.resources.map(({ name, kind, namespaced, verbs, categories }) => {
        return { name: kind, plural: name, namespaced, verbs, categories };
      });
      return { ...api, resources };
    }),
  );
}
