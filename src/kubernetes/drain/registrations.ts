/**
 * Registrations are the APIServices, admission webhooks and conversion webhooks that call a Service. Once that Service
 * is gone they fail the requests that a teardown needs. So a drain removes those whose Service is in its scope, though
 * they lie outside the scope themselves.
 */
import { hasStatus, type Client } from "../client/client.js";
import { API_SERVICE, CRD, ENDPOINT_SLICE, SERVICE, WEBHOOK_CONFIGURATIONS } from "../objects/kinds.js";
import { describe, list, objectOf, patch, read, remove, type KubeObject, type Manifest } from "../objects/objects.js";
import { ifAllowed, isInScope, type DrainContext, type DrainScope } from "./scope.js";

interface ServiceReference {
  readonly namespace: string;
  readonly name: string;
}

export interface Registration {
  readonly object: KubeObject;
  /** Its name within a webhook configuration. */
  readonly webhook?: string;
  readonly service: ServiceReference;
  /** The API server itself has found that it doesn't answer. */
  readonly unavailable?: boolean;
}

interface ApiService extends Manifest {
  readonly spec: { readonly service?: ServiceReference | null };
  readonly status?: { readonly conditions?: readonly { type: string; status: string }[] };
}

interface Webhooks extends Manifest {
  readonly webhooks?: readonly { name: string; clientConfig: { service?: ServiceReference } }[];
}

interface Definition extends Manifest {
  readonly spec: { readonly conversion?: { webhook?: { clientConfig?: { service?: ServiceReference } } } };
}

interface EndpointSlice extends Manifest {
  readonly endpoints?: readonly { conditions?: { ready?: boolean } }[] | null;
}

type Reporter = Pick<DrainContext, "report">;

/** Every registration that calls a Service, wherever that is. */
export async function listRegistrations(client: Client, context: Reporter): Promise<Registration[]> {
  const lists = [
    listApiServices(client),
    listConversions(client),
    ...WEBHOOK_CONFIGURATIONS.map(async (kind) => {
      const found = await list(client, kind, { whole: true }, (manifest: Webhooks) =>
        (manifest.webhooks ?? []).flatMap(({ name, clientConfig: { service } }) =>
          service ? { object: objectOf(kind, manifest), webhook: name, service } : [],
        ),
      );
      return found.flat();
    }),
  ];
  return (await Promise.all(lists.map((it) => ifAllowed(it, context)))).flatMap((it) => it ?? []);
}

const listApiServices = (client: Client): Promise<Registration[]> =>
  list(client, API_SERVICE, { whole: true }, (manifest: ApiService) => {
    const { service } = manifest.spec;
    const conditions = manifest.status?.conditions ?? [];
    const unavailable = !conditions.some(({ type, status }) => type === "Available" && status === "True");
    return service ? { object: objectOf(API_SERVICE, manifest), service, unavailable } : undefined;
  });

async function listConversions(client: Client): Promise<Registration[]> {
  // Whole CRDs run to megabytes; their metadata shows which ones ever had a webhook set.
  const candidates = await list(client, CRD, {}, (manifest) => {
    const fields = manifest.metadata.managedFields;
    return !fields || JSON.stringify(fields).includes('"f:webhook"') ? objectOf(CRD, manifest) : undefined;
  });
  const found = candidates.map(async (object) => {
    const service = (await read<Definition>(client, object))?.spec.conversion?.webhook?.clientConfig?.service;
    return service ? [{ object, service }] : [];
  });
  return (await Promise.all(found)).flat();
}

export const callsInto = (scope: DrainScope, { service }: Registration): boolean =>
  isInScope(scope, { kind: SERVICE, ...service });

export const isRemovable = (scope: DrainScope, registration: Registration): boolean =>
  callsInto(scope, registration) && !scope.retains?.(registration.object);

/** Its Service is missing, or has no ready endpoint. One that we may not read counts as alive. */
export async function isDead(client: Client, registration: Registration, context: Reporter): Promise<boolean> {
  if (registration.unavailable !== undefined) return registration.unavailable;
  const { namespace, name } = registration.service;
  const hasNoEndpoints = async (): Promise<boolean> => {
    const service = await read<Manifest & { spec: { type?: string } }>(client, { kind: SERVICE, namespace, name });
    if (!service || service.spec.type === "ExternalName") return !service;
    const query = { namespace, labelSelector: `kubernetes.io/service-name=${name}`, whole: true };
    const ready = await list(client, ENDPOINT_SLICE, query, ({ endpoints }: EndpointSlice) =>
      endpoints?.find(({ conditions }) => conditions?.ready !== false),
    );
    return ready.length === 0;
  };
  return (await ifAllowed(hasNoEndpoints(), context)) ?? false;
}

export function describeRegistration({ object, webhook, service }: Registration): string {
  const part = webhook ? `webhook ${webhook} of ` : object.kind === CRD ? "the conversion webhook of " : "";
  return `${part}${describe(object)}, which calls Service ${service.namespace}/${service.name}`;
}

/** Removes the removable registrations that `chosen` picks, and reports each. */
export async function removeRegistrations(
  client: Client,
  scope: DrainScope,
  context: Reporter,
  chosen: (registration: Registration) => boolean | Promise<boolean> = () => true,
): Promise<void> {
  await removeWhere(client, context, async (it) => isRemovable(scope, it) && (await chosen(it)));
}

/**
 * For a stalled delete: removes the dead registrations in scope, and the webhooks that `refusals` name. In a cluster that
 * goes, it also removes those outside the scope that are in the way, since their pods may have lost their nodes.
 */
export function removeObstructions(
  client: Client,
  scope: DrainScope,
  context: Reporter,
  refusals: readonly string[],
): Promise<void> {
  return removeWhere(client, context, async (it) => {
    const hasFailed = refusals.some((refusal) => refusal.includes(`failed calling webhook "${it.webhook}"`));
    if (isRemovable(scope, it)) return hasFailed || isDead(client, it, context);
    return scope.clusterEnds === true && !scope.retains?.(it.object) && (hasFailed || it.unavailable === true);
  });
}

async function removeWhere(
  client: Client,
  context: Reporter,
  chosen: (registration: Registration) => Promise<boolean>,
): Promise<void> {
  for (const registration of await listRegistrations(client, context)) {
    if (!(await chosen(registration))) continue;
    if (!(await ifAllowed(removeRegistration(client, registration), context))) continue;
    context.report({ notes: [`Removed ${describeRegistration(registration)}`] });
  }
}

async function removeRegistration(client: Client, registration: Registration, attempts = 3): Promise<boolean> {
  const { object, webhook } = registration;
  if (object.kind === CRD) {
    return patch(client, object, [{ op: "replace", path: "/spec/conversion", value: { strategy: "None" } }]);
  }
  const names = webhook ? ((await read<Webhooks>(client, object))?.webhooks ?? []).map(({ name }) => name) : [];
  if (webhook && !names.includes(webhook)) return false;
  if (names.length <= 1) return remove(client, object).then(() => true);
  // The configuration's other webhooks may call elsewhere.
  const path = `/webhooks/${names.indexOf(webhook ?? "")}`;
  return patch(client, object, [
    { op: "test", path: `${path}/name`, value: webhook },
    { op: "remove", path },
  ]).catch((error: unknown) => {
    if (hasStatus(error, 422) && attempts > 1) return removeRegistration(client, registration, attempts - 1);
    throw error;
  });
}
