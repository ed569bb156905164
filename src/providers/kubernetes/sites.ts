/** The clusters that a stack's providers lead to: whether each answers, is the right one, and what the stack owns there. */
import { resolve } from "node:path";
import { UnwindError, type Blocker } from "../../core/errors.js";
import { groupBy } from "../../core/collections/groups.js";
import type { Endpoint, Facts, ProviderContext, StackView } from "../../core/provider/provider.js";
import { isDeleted, type Resource } from "../../core/state/state.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { variablesOf } from "../../kubernetes/client/credentials.js";
import { kubeconfigOf, type ClusterAccess, type KubeconfigSelection } from "../../kubernetes/client/kubeconfig.js";
import { takeStock, type Holdings, mayOwn } from "./holdings.js";
import { hasWitness, namesakeBlockers, otherCluster } from "./identity.js";
import { accessOf, clusterOf, linkOf, reach, selectionOf, type Link } from "./reach.js";
import { clusterProviders, recordsOf, type Records } from "./records.js";

export interface Site {
  readonly endpoint: Endpoint;
  readonly records: Records;
  readonly facts: Pick<Facts, "blockers" | "warnings" | "notChecked" | "notes" | "settings">;
  /** Present where the cluster answers, and nothing shows it to be another. */
  readonly live?: {
    readonly link: Link;
    readonly holdings: Holdings;
    /** The state pins its address, or one of its objects bears a recorded UID. */
    readonly proven: boolean;
  };
}

/** How one provider resource fares. */
type Way = { readonly provider: Resource; readonly url: string; readonly access?: ClusterAccess } & (
  | { readonly link: Link; readonly fresh?: ClusterAccess }
  | { readonly link?: undefined; readonly status: Endpoint["status"]; readonly reason: string; readonly code?: string }
);

const FRESH = "UNWIND_KUBECONFIG";

export function sitesOf(stack: StackView, context: ProviderContext): Promise<Site[]> {
  return context.once(`kubernetes sites ${stack.component} ${stack.name}`, async () => {
    const used = clusterProviders(stack.state).filter(({ urn }) => needsCluster(recordsOf(stack.state, [urn])));
    const ways = await Promise.all(used.map((provider) => wayOf(provider, stack, context)));
    const groups = groupBy(ways, (way) => `${normalizeAddress(way.url)} ${way.link ? "" : way.reason}`);
    return Promise.all(groups.map((group) => siteOf(group, stack, context)));
  });
}

/** Pulumi drops what is retained or only read without asking the cluster. */
const needsCluster = ({ objects, releases }: Records): boolean =>
  [...objects, ...releases].some(({ resource }) => isDeleted(resource));

async function wayOf(provider: Resource, stack: StackView, context: ProviderContext): Promise<Way> {
  const selection = selectionOf(provider);
  const loaded = await accessOf(selection, stack);
  const access = loaded instanceof UnwindError ? undefined : loaded;
  const known = { provider, access, url: access?.cluster.server ?? "(an unknown Kubernetes cluster)" };
  const reached = access && (await reach(access, context));
  const link = reached && linkOf(reached);
  if (link) return { ...known, link };

  const probe = reached?.probe.status === "alive" ? undefined : reached?.probe;
  const failure = probe ?? { status: "dead" as const, reason: (loaded as UnwindError).message };
  // ESC may hand Pulumi a KUBECONFIG, or the variables that a credential plugin needs.
  if (stack.usesEsc && (!access?.inline || (access.user.exec && failure.status === "refused"))) {
    return { ...known, status: "unchecked", reason: `its settings may come from ESC; without them, ${failure.reason}` };
  }
  if (!stack.env[FRESH] || probe?.status === "dead") return { ...known, ...failure };
  const fresh = await freshWay(provider, selection, access, stack, context);
  return typeof fresh === "string"
    ? { ...known, ...failure, reason: `${failure.reason}; ${FRESH} doesn't help: ${fresh}` }
    : { ...known, url: access?.cluster.server ?? fresh.fresh.cluster.server, ...fresh };
}

/** Resolves to the reason where the fresh kubeconfig won't do. */
async function freshWay(
  provider: Resource,
  selection: KubeconfigSelection,
  saved: ClusterAccess | undefined,
  stack: StackView,
  context: ProviderContext,
): Promise<{ link: Link; fresh: ClusterAccess } | string> {
  const kubeconfig = resolve(stack.env[FRESH] ?? "");
  const named = await accessOf({ ...selection, kubeconfig }, stack);
  const fresh = named instanceof UnwindError ? await accessOf({ kubeconfig }, stack) : named;
  if (fresh instanceof UnwindError) return fresh.message;
  const reached = await reach(fresh, context);
  const link = linkOf(reached);
  if (!link) return "reason" in reached.probe ? reached.probe.reason : "";
  const holdings = await takeStock(clusterOf(link, context), recordsOf(stack.state, [provider.urn]).objects);
  const sameAddress =
    saved?.inline && normalizeAddress(saved.cluster.server) === normalizeAddress(fresh.cluster.server);
  return hasWitness(holdings) || (sameAddress && holdings.namesakes.length === 0)
    ? { link, fresh }
    : `no object at ${fresh.cluster.server} has a UID that the state records, so it may be another cluster`;
}

async function siteOf(ways: [Way, ...Way[]], stack: StackView, context: ProviderContext): Promise<Site> {
  const [first] = ways;
  const providers = ways.map(({ provider }) => provider.urn);
  const records = recordsOf(stack.state, providers);
  const detail = first.access && !first.access.inline ? `context ${first.access.context}` : undefined;
  const endpoint = { url: first.url, kind: "cluster" as const, providers, detail, hostHints: cluesOf(first) };
  const unchecked = (reason: string): Site => ({
    endpoint: { ...endpoint, status: "unchecked", reason },
    records,
    facts: { notChecked: [`Kubernetes at ${first.url} is neither probed nor drained: ${reason}`] },
  });

  if (!first.link) {
    const { status, reason, code } = first;
    if (status === "unchecked") return unchecked(reason);
    const facts = { blockers: code ? [refusal(code, first.url, reason)] : [], warnings: ways.flatMap(unsafeSetting) };
    return { endpoint: { ...endpoint, status, reason }, records, facts };
  }

  const cluster = clusterOf(first.link, context);
  const holdings = await takeStock(cluster, records.objects);
  const proven = hasWitness(holdings) || ways.every(({ access }) => access?.inline);
  if (!proven && stack.usesEsc) return unchecked("its kubeconfig may come from ESC");
  const other = proven ? undefined : await otherCluster(cluster, holdings);
  if (other) {
    return {
      endpoint: { ...endpoint, status: "refused", reason: "another cluster" },
      records,
      facts: { blockers: [other] },
    };
  }
  const doubt = `whether ${first.url} is the cluster of the deploy: no object there has a UID that the state records`;
  return {
    endpoint: { ...endpoint, status: "alive" },
    records,
    live: { link: first.link, holdings, proven },
    facts: {
      blockers: [...namesakeBlockers(holdings), ...(proven ? [] : nothingThere(first.url, holdings))],
      notChecked: [...holdings.notChecked, ...(proven ? [] : [doubt])],
      settings: Object.fromEntries(
        ways.flatMap((way) => {
          const kubeconfig = way.link && way.fresh && kubeconfigOf(way.fresh);
          return kubeconfig ? [[way.provider.urn, { kubeconfig, context: undefined, cluster: undefined }]] : [];
        }),
      ),
    },
  };
}

/** Only what the state records: this machine's current context may well name some other cluster that is gone. */
function cluesOf({ provider, access }: Way): Endpoint["hostHints"] {
  const selection = selectionOf(provider);
  const named = [selection.context, selection.cluster].filter((name) => name !== undefined);
  if (!access || !(access.inline || named.length > 0)) return { names: named };
  const { exec } = access.user;
  return {
    names: selection.cluster ? [access.cluster.name] : [...new Set([access.cluster.name, access.context])],
    args: exec ? [exec.command, ...(exec.args ?? [])] : undefined,
    env: exec ? variablesOf(exec) : undefined,
  };
}

/** On another cluster every object reads as gone, and Pulumi would drop them all from the state. */
function nothingThere(url: string, { owned, absent }: Holdings): Blocker[] {
  if (owned.length > 0 || !absent.some(mayOwn)) return [];
  const cause = "it has none of the state's objects, and the state doesn't record its cluster, so this may be another";
  const next = "Check the kube context. If it is the right one and all is gone, --force unreachable empties the state.";
  return [{ code: "kubernetes-unproven", object: url, cause, next, force: "unreachable" }];
}

const refusal = (code: string, object: string, cause: string): Blocker => ({
  code,
  object,
  cause,
  next:
    code === "kubernetes-not-api"
      ? "Check the kubeconfig's server, and any proxy."
      : `Log in again, or set ${FRESH} to the path of a working kubeconfig for this cluster; no \`up\` is needed.`,
});

const unsafeSetting = ({ provider, url }: Way): string[] =>
  String(provider.inputs?.deleteUnreachable) === "true"
    ? [`deleteUnreachable is set for ${url}, but silence is no proof: it takes evidence, or --force unreachable`]
    : [];
