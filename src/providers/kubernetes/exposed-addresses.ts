/**
 * The addresses under which a stack's Services, Ingresses and routes can be reached.
 *
 * The state gives those of the objects that it records, even when the cluster is dead. A live cluster adds what the
 * state lacks: a Helm release's objects, what operators made in the stack's namespaces or for its custom resources, and
 * a load balancer's address that came after the deploy.
 */
import type { ExposedAddress, ProviderContext, StackView } from "../../core/provider/provider.js";
import { textAt, valueAt } from "../../core/state/properties.js";
import { findKind, type Kind } from "../../kubernetes/client/discovery.js";
import { isKind, NAMESPACE, type KindName } from "../../kubernetes/objects/kinds.js";
import {
  describe,
  list,
  objectOf,
  type KubeObject,
  type Manifest,
  type Named,
} from "../../kubernetes/objects/objects.js";
import { clusterResourcesOf, isLive, type LiveResources } from "./cluster/cluster-resources.js";
import { clusterOf } from "./cluster/connection.js";
import { matcherOf, namespaceOf, recordedIn, type RecordedObject } from "./state/recorded-objects.js";

type Address = Omit<ExposedAddress, "object">;

interface Listed {
  readonly object: KubeObject;
  readonly addresses: readonly ExposedAddress[];
}

const WEB_PORTS = [80, 443];
const EXTERNAL_DNS = "external-dns.alpha.kubernetes.io/hostname";
const GATEWAY_API = "gateway.networking.k8s.io";

const listAt = (value: unknown, ...path: string[]): unknown[] => [valueAt(value, ...path) ?? []].flat();
const textsAt = (value: unknown, ...path: string[]): string[] =>
  listAt(value, ...path).filter((it) => typeof it === "string");

const loadBalancerHosts = (manifest: unknown): string[] => [
  ...listAt(manifest, "status", "loadBalancer", "ingress").flatMap((it) => [
    ...textsAt(it, "hostname"),
    ...textsAt(it, "ip"),
  ]),
  ...(textAt(manifest, "metadata", "annotations", EXTERNAL_DNS)?.split(",") ?? []).map((it) => it.trim()),
];

/** A path may be a pattern, such as `/vault(/|$)(.*)`. Only its literal beginning is compared. */
const under = (hosts: readonly string[], paths: readonly string[], ports?: readonly number[]): Address[] =>
  hosts.flatMap((host) =>
    (paths.length > 0 ? paths : [""]).map((path) => ({ host, ports, path: path.replace(/\.?[(*?[$].*/, "") })),
  );

function ofService(manifest: unknown, { namespace = "default", name }: Named): Address[] {
  const spec = valueAt(manifest, "spec");
  // Such a Service only gives a name in the cluster to a server that runs elsewhere, such as a managed database.
  if (textAt(spec, "type") === "ExternalName" || Object.keys(valueAt(spec, "selector") ?? {}).length === 0) return [];
  const ports = listAt(spec, "ports").map((it) => Number(valueAt(it, "port")));
  const ips = [...textsAt(spec, "clusterIP"), ...textsAt(spec, "externalIPs")].filter((it) => it !== "None");
  const hosts = [`${name}.${namespace}.svc`, `${name}.${namespace}`, ...ips, ...loadBalancerHosts(manifest)];
  return hosts.map((host) => ({ host, ports }));
}

function ofIngress(manifest: unknown): Address[] {
  const rules = listAt(manifest, "spec", "rules");
  return (rules.length > 0 ? rules : [{}]).flatMap((rule) => {
    const host = textAt(rule, "host");
    const paths = listAt(rule, "http", "paths").map((it) => textAt(it, "path") ?? "");
    return under(host ? [host] : loadBalancerHosts(manifest), paths, WEB_PORTS);
  });
}

/** Its ports are those of its Gateway, which usually belongs to another stack. */
function ofGatewayRoute(manifest: unknown): Address[] {
  const paths = listAt(manifest, "spec", "rules").flatMap((rule) => {
    const matches = listAt(rule, "matches");
    return matches.length > 0 ? matches.map((it) => textAt(it, "path", "value") ?? "") : [""];
  });
  return under(textsAt(manifest, "spec", "hostnames"), paths);
}

const ofOpenShiftRoute = (manifest: unknown): Address[] =>
  under(textsAt(manifest, "spec", "host"), textsAt(manifest, "spec", "path"), WEB_PORTS);

const READERS: readonly (KindName & { read(manifest: unknown, object: Named): Address[] })[] = [
  { group: "", name: "Service", read: ofService },
  { group: "networking.k8s.io", name: "Ingress", read: ofIngress },
  { group: GATEWAY_API, name: "HTTPRoute", read: ofGatewayRoute },
  { group: GATEWAY_API, name: "GRPCRoute", read: ofGatewayRoute },
  { group: GATEWAY_API, name: "TLSRoute", read: ofGatewayRoute },
  { group: "route.openshift.io", name: "Route", read: ofOpenShiftRoute },
];

function addressesOf(object: Named, manifest: unknown): ExposedAddress[] {
  const reader = READERS.find((kind) => isKind(kind, object.kind));
  return (reader?.read(manifest, object) ?? []).map((address) => ({ ...address, object: describe(object) }));
}

const isOwn = ({ onDestroy }: RecordedObject): boolean => onDestroy === "deleted" || onDestroy === "retained";

export async function exposedAddresses(stack: StackView, context: ProviderContext): Promise<ExposedAddress[]> {
  const recorded = recordedIn(stack.state).objects.filter((it) => isOwn(it) && !it.release);
  const groups = (await clusterResourcesOf(stack, context)).filter(isLive);
  const live = await Promise.all(groups.map((group) => liveAddresses(group, context)));
  return [...recorded.flatMap((it) => addressesOf(it, it.resource.outputs)), ...live.flat()];
}

async function liveAddresses({ recorded, live }: LiveResources, context: ProviderContext): Promise<ExposedAddress[]> {
  const own = recorded.objects.filter(isOwn);
  const isRecorded = matcherOf(own);
  const uids = new Set(own.flatMap(({ uid }) => uid ?? []));
  const owned = live.objects.owned.filter(({ object }) => isKind(object.kind, NAMESPACE));
  const namespaces = new Set(owned.map(({ object }) => object.name));
  const cluster = clusterOf(live.api, context);

  const listIn = (kind: Kind, namespace?: string): Promise<Listed[]> =>
    context.once(`kubernetes addresses ${live.api.key} ${kind.name} ${namespace}`, () =>
      list(cluster.client, kind, { namespace, whole: true }, (manifest: Manifest) => {
        const object = objectOf(kind, manifest);
        return { object, addresses: addressesOf(object, manifest) };
      }),
    );
  // What can't be listed shows no host, which loses an inferred edge at most.
  const listKind = (kind: Kind): Promise<Listed[]> =>
    listIn(kind).catch(async () => {
      const used = [...new Set(own.map(namespaceOf))].filter(Boolean);
      return (await Promise.all(used.map((namespace) => listIn(kind, namespace).catch(() => [])))).flat();
    });
  const kinds = READERS.flatMap(({ group, name }) => findKind(cluster, group, name) ?? []);
  return (await Promise.all(kinds.map(listKind)))
    .flat()
    .filter(
      ({ object }) => isRecorded(object) || namespaces.has(object.namespace ?? "") || uids.has(object.owner?.uid ?? ""),
    )
    .flatMap(({ addresses }) => addresses);
}
