/** Makes a provider for a service that the environment may run itself, from where its Pulumi provider finds the server. */
import { withoutCredentials } from "../../core/endpoints/address.js";
import type { Endpoint, Provider, ProviderContext, StackView } from "../../core/provider/provider.js";
import { providerEnv, textOf } from "../../core/state/properties.js";
import { isDeleted, isProvider, nameOf, packageOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { pluralize } from "../../core/text.js";
import { networkKey } from "../../system/http/client.js";
import { keptStoreWarning } from "../shared/kept-store.js";
import { probe, type ProbeResult } from "./probe.js";

/** One provider resource, as its process sees it. */
export interface ServiceSettings {
  /** A setting as the state records it, or else the first of these variables that is set. A list or block is JSON. */
  readonly setting: (name: string, ...variables: string[]) => string | undefined;
  readonly env: StackView["env"];
  /** The entries that a destroy asks this provider resource to delete. */
  readonly resources: readonly Resource[];
}

export interface HostedService {
  /** The Pulumi package, such as `postgresql`. */
  readonly name: string;
  /** Its name in messages; by default, `name`. */
  readonly title?: string;
  /**
   * The server's URL, or one for each of its servers. An `http` or `https` URL is probed with a GET. Any other, such as
   * `redis://cache:6379`, must have a port, and is probed by connecting to it.
   */
  readonly address: (settings: ServiceSettings) => string | readonly string[] | undefined;
  /** Why a probe of that address would say nothing about this provider resource, as when it has a proxy of its own. */
  readonly unprobed?: (settings: ServiceSettings) => string | false | undefined;
  /** For HTTP: a path that needs no login, and that the server itself never answers with 502, 503 or 504. */
  readonly healthPath?: string;
  /** For other protocols: bytes that make the server answer, where it doesn't speak first. */
  readonly greeting?: Uint8Array;
}

interface Instance {
  readonly provider: Resource;
  readonly resources: readonly Resource[];
  readonly env: StackView["env"];
  readonly urls: readonly string[];
  readonly unprobed?: string;
  /** The state lacks a setting that a variable may give. */
  readonly usesVariables: boolean;
}

/**
 * A provider that probes the service in preflight, destroys its resources before Kubernetes' and before the stack that
 * exposes its address, and applies the rules for an API that doesn't answer.
 */
export function hostedService(service: HostedService): Provider {
  if (typeof service?.name !== "string" || typeof service.address !== "function") {
    throw new TypeError("hostedService needs a `name`, which is the Pulumi package, and an `address` function");
  }
  const { name, title = name } = service;
  return {
    apiVersion: 2,
    name,
    phase: "services",
    async inspect(stack, context) {
      const uses = await Promise.all(instancesIn(stack, service).map((it) => endpointOf(it, service, stack, context)));
      const unchecked = uses.filter(({ status }) => status === "unchecked");
      return { uses, notChecked: unchecked.map(({ url, reason }) => `${title} at ${url}: ${reason}`) };
    },
    prepare(stack, destroy) {
      const warnings = instancesIn(stack, service).flatMap(({ provider, resources, urls: [url = ""] }) => {
        const store = destroy.forgotten.has(provider.urn) ? undefined : destroy.keptStore(url);
        const users = pluralize(resources.filter(({ type }) => /:(Role|User)$/.test(type)).length, "user");
        const names = resources.filter(isDatabase).map((it) => textOf(it, "name") ?? nameOf(it.urn));
        const what = `${names.length === 1 ? "database" : "databases"} ${names.join(", ")}, with ${users} of this stack,`;
        return store && names.length > 0 ? keptStoreWarning(what, store) : [];
      });
      return Promise.resolve({ warnings });
    },
  };
}

const isDatabase = ({ type }: Resource): boolean => type.endsWith(":index/database:Database");

/** A provider resource that has nothing to delete never calls its server, so nothing about that may block a destroy. */
function instancesIn(stack: StackView, service: HostedService): Instance[] {
  const all = resourcesOf(stack.state).filter((it) => packageOf(it) === service.name);
  return all.filter(isProvider).flatMap((provider): Instance[] => {
    const resources = all.filter(
      (it) => it.provider === `${provider.urn}::${provider.id}` && isDeleted(it) && !it.deletedWith,
    );
    if (resources.length === 0) return [];
    const env = providerEnv(provider, stack.env);
    let usesVariables = false;
    const setting: ServiceSettings["setting"] = (key, ...variables) => {
      const saved = provider.inputs?.[key] ?? "";
      if (saved !== "") return typeof saved === "string" ? saved : JSON.stringify(saved);
      usesVariables ||= variables.length > 0;
      return variables.map((variable) => env[variable]).find(Boolean);
    };
    const settings = { setting, env, resources };
    const urls = [service.address(settings) ?? []].flat().map(withoutCredentials);
    // Only the address counts here: a proxy that is merely possible doesn't make every probe doubtful.
    const instance = { provider, resources, env, urls, usesVariables };
    return [{ ...instance, unprobed: service.unprobed?.(settings) || undefined }];
  });
}

async function endpointOf(
  instance: Instance,
  service: HostedService,
  stack: StackView,
  context: ProviderContext,
): Promise<Endpoint> {
  const { provider, urls } = instance;
  const [url = `provider ${nameOf(provider.urn)}`, ...otherUrls] = urls;
  const { isDead, reason } = await probeInstance(instance, service, stack, context);
  return {
    kind: "service",
    url,
    otherUrls,
    detail: service.title ?? service.name,
    providers: [provider.urn],
    // `alive` would mean that it is the server of the deploy, and takes the credentials. The probe shows neither.
    status: isDead ? "dead" : "unchecked",
    reason,
    hostMustExpose: true,
  };
}

async function probeInstance(
  { urls, env, unprobed, usesVariables }: Instance,
  service: HostedService,
  stack: StackView,
  context: ProviderContext,
): Promise<ProbeResult> {
  const notProbed = (why: string): ProbeResult => ({ isDead: false, reason: `it isn't probed, as ${why}` });
  if (unprobed) return notProbed(unprobed);
  const network = { env, dir: stack.dir };
  const results = await Promise.all(
    urls.map((url) =>
      context.once(`${service.name} ${url} ${networkKey(network)}`, () => probe(url, service, network, context.signal)),
    ),
  );
  const result = results.find(({ isDead }) => !isDead) ?? results[0];
  if (!result) return notProbed("neither the state nor a variable gives its address");
  return result.isDead && usesVariables && stack.usesEsc
    ? { isDead: false, reason: `it doesn't answer (${result.reason}), but ESC may give the provider another address` }
    : result;
}
