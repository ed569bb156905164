/**
 * What is known of each operator, one entry each. The rest of the drain names none of them, so supporting another takes
 * one more entry. An operator without an entry is still drained, by its finalizers and owner references.
 */
import { textAt, valueAt } from "../../core/state/properties.js";
import { parseDuration } from "../../core/time/duration.js";
import type { Kind } from "../client/discovery.js";
import { CONFIG_MAP, SECRET, type KindName } from "../objects/kinds.js";
import type { Manifest, Named } from "../objects/objects.js";

export interface Operator {
  readonly name: string;
  /** Deleting such an object uninstalls what it installed, which may be an operator that is still needed. */
  readonly isInstaller?: (kind: KindName) => boolean;
  readonly external?: ExternalResources;
  readonly sync?: Syncer;
  readonly nodes?: NodeProvisioner;
  readonly dns?: DnsController;
  /** The annotation for which the operator refuses to clean up after this object, if it has one. */
  readonly protectionOf?: (manifest: Manifest) => string | undefined;
}

/** The operator's objects stand for something outside the cluster. */
export interface ExternalResources {
  /** The kinds of those objects, or the finalizer that marks them, or both. */
  readonly isKind?: (kind: Kind) => boolean;
  readonly finalizer?: RegExp;
  /** Each object is one cloud resource, so the drain of a whole cluster looks for them in every namespace. */
  readonly isCloudResource?: boolean;
  /** What deleting the object deletes; undefined if its policy keeps that. Without `isKind`, it gets metadata alone. */
  readonly deletes: (manifest: Manifest, kind: KindName, namespace?: Manifest) => string | undefined;
  /** The policy may be set on the object's namespace, so `deletes` gets that too. */
  readonly readsNamespace?: boolean;
}

/** The operator's objects apply other objects, and put back those that go missing. */
export interface Syncer {
  readonly kinds: readonly KindName[];
  readonly read: (manifest: Manifest, kind: KindName) => Sync;
  /** Where it stores the addresses of named destinations: Secrets with this label, and the keys `name` and `server`. */
  readonly clusterSecretLabel?: string;
  /** The tracking id on an object that it has applied. */
  readonly trackingIdOf?: (applied: Manifest) => string | undefined;
  /** A kind of owner that would undo a pause, and the changes that tell it not to. */
  readonly owner?: { readonly kind: KindName; readonly allowPause: (owner: Manifest) => FieldChange[] };
}

export interface Sync {
  /** Undefined for the cluster that the object is in. */
  readonly destination?: { readonly server?: string; readonly name?: string; readonly description?: string };
  /** The namespace that it deploys to by default. */
  readonly namespace?: string;
  readonly inventory: readonly Named[];
  /** It marks what it applies, other than CRDs, with one of these. */
  readonly trackingIds?: readonly string[];
  /** The Pulumi stack that it deploys, as far as it names it. */
  readonly stack?: { readonly name: string; readonly project?: string; readonly backend?: string };
  /** It puts things back without being asked. */
  readonly isActive: boolean;
  readonly createsNamespace?: boolean;
  /** Set if deleting it deletes its inventory: how its owner can switch that off. */
  readonly howToOrphan?: string;
  /** Objects that it needs in order to clean up. */
  readonly needs?: readonly Named[];
  readonly pause: readonly FieldChange[];
  /** For an object that is about to be deleted, where `pause` would switch off its cleanup too. */
  readonly pauseKeepingCleanup?: readonly FieldChange[];
}

/** A null value removes the field. */
export interface FieldChange {
  readonly path: readonly string[];
  readonly value: unknown;
}

export interface NodeProvisioner {
  /** Its kinds go in this order; undefined for any other kind. */
  readonly rankOf: (kind: KindName) => number | undefined;
  /** The cloud deletes these machines with the cluster. */
  readonly goesWithCluster: (manifest: Manifest, kind: KindName) => boolean;
  /** A pod with this annotation is never evicted. */
  readonly doNotDisrupt: string;
  /** Matches the name of its controller's workload, and of what installs that. */
  readonly controller: RegExp;
}

/** The operator makes DNS records for objects, and sets no finalizer on them. */
export interface DnsController {
  readonly image: RegExp;
  readonly hostnamesOf: (manifest: Manifest) => string[];
  /** Reads its settings; `flag` gives the values of one. */
  readonly settingsOf: (flag: (name: string) => string[]) => DnsSettings;
}

export interface DnsSettings {
  readonly covers: (kind: KindName, hostname: string) => boolean;
  /** Why it never deletes a record, if it doesn't. */
  readonly neverDeletes?: string;
  readonly intervalMs: number;
}

const annotation = ({ metadata }: Manifest, name: string): string | undefined => metadata.annotations?.[name];

function listAt<T>(manifest: Manifest, ...path: string[]): T[] {
  const found = valueAt(manifest, ...path);
  return Array.isArray(found) ? (found as T[]) : [];
}

const CLOUD_RESOURCE = "a cloud resource, such as a database";

/** Argo CD puts the namespace before an Application's name, unless that is its own. Old releases don't say which is. */
function instanceNamesOf(application: Manifest): string[] {
  const { namespace, name } = application.metadata;
  const own = textAt(application, "status", "controllerNamespace");
  const qualified = `${namespace}_${name}`;
  return own === undefined ? [name, qualified] : [own === namespace ? name : qualified];
}

const argoCd: Operator = {
  name: "Argo CD",
  isInstaller: ({ group, name }) =>
    group === "argoproj.io" && /^(Application|ApplicationSet|AppProject|ArgoCD)$/.test(name),
  sync: {
    kinds: [{ group: "argoproj.io", name: "Application" }],
    clusterSecretLabel: "argocd.argoproj.io/secret-type=cluster",
    read(manifest) {
      const [server, name] = ["server", "name"].map((key) => textAt(manifest, "spec", "destination", key));
      const automated = ["spec", "syncPolicy", "automated"];
      const cascade = manifest.metadata.finalizers?.find((it) => it.startsWith("resources-finalizer.argocd."));
      type Entry = { group?: string; kind: string; namespace?: string; name: string };
      return {
        destination: name === "in-cluster" && !server ? undefined : { server, name },
        namespace: textAt(manifest, "spec", "destination", "namespace"),
        inventory: listAt<Entry>(manifest, "status", "resources").map((it) => {
          return { kind: { group: it.group ?? "", name: it.kind }, namespace: it.namespace, name: it.name };
        }),
        trackingIds: instanceNamesOf(manifest),
        isActive: Boolean(valueAt(manifest, ...automated)) && valueAt(manifest, ...automated, "enabled") !== false,
        createsNamespace: listAt(manifest, "spec", "syncPolicy", "syncOptions").includes("CreateNamespace=true"),
        howToOrphan: cascade && `remove its finalizer ${cascade}`,
        pause: [{ path: automated, value: null }],
      };
    },
    trackingIdOf: (applied) => annotation(applied, "argocd.argoproj.io/tracking-id")?.split(":")[0],
    owner: {
      kind: { group: "argoproj.io", name: "ApplicationSet" },
      allowPause(set) {
        const path = ["spec", "ignoreApplicationDifferences"];
        return [{ path, value: [...listAt(set, ...path), { jsonPointers: ["/spec/syncPolicy/automated"] }] }];
      },
    },
  },
};

const flux: Operator = {
  name: "Flux",
  isInstaller: ({ group }) => group.endsWith(".toolkit.fluxcd.io"),
  sync: {
    kinds: [
      { group: "kustomize.toolkit.fluxcd.io", name: "Kustomization" },
      { group: "helm.toolkit.fluxcd.io", name: "HelmRelease" },
    ],
    read(manifest, kind) {
      const spec = (...path: string[]): unknown => valueAt(manifest, "spec", ...path);
      const { namespace, finalizers = [] } = manifest.metadata;
      const isRelease = kind.name === "HelmRelease";
      const policy = spec("deletionPolicy") ?? "MirrorPrune";
      const prunes = isRelease || (policy === "MirrorPrune" ? spec("prune") === true : policy !== "Orphan");
      const isActive = spec("suspend") !== true;
      const secret = textAt(spec("kubeConfig", "secretRef", "name"));
      const description = secret ? `the cluster that Secret ${namespace}/${secret} leads to` : "another cluster";
      // Without any of these, Flux lets go of the object and skips its cleanup.
      const needed = [
        { kind: SECRET, name: secret },
        { kind: CONFIG_MAP, name: textAt(spec("kubeConfig", "configMapRef", "name")) },
        { kind: { group: "", name: "ServiceAccount" }, name: textAt(spec("serviceAccountName")) },
      ];
      const intervals = ["interval", "retryInterval"].filter((field) => spec(field) !== undefined);
      return {
        destination: spec("kubeConfig") ? { description } : undefined,
        namespace: textAt(spec("targetNamespace")) ?? (isRelease ? namespace : undefined),
        inventory: listAt<{ id: string }>(manifest, "status", "inventory", "entries").map(({ id }) => {
          const [, namespace, name = "", group = "", kind = ""] = /^([^_]*)_(.*)_([^_]*)_([^_]*)$/.exec(id) ?? [];
          return { kind: { group, name: kind }, namespace: namespace || undefined, name: name.replaceAll("__", ":") };
        }),
        isActive,
        createsNamespace: spec("install", "createNamespace") === true,
        // Flux lets go of a suspended object without pruning or uninstalling anything.
        howToOrphan: isActive && prunes && finalizers.includes("finalizers.fluxcd.io") ? "set spec.suspend" : undefined,
        needs: needed.flatMap(({ kind, name }) => (name ? { kind, namespace, name } : [])),
        pause: [{ path: ["spec", "suspend"], value: true }],
        pauseKeepingCleanup: intervals.map((field) => ({ path: ["spec", field], value: "8760h" })),
      };
    },
  },
};

const PULUMI_STACK = { group: "pulumi.com", name: "Stack" };

const pulumiOperator: Operator = {
  name: "the Pulumi operator",
  external: {
    isKind: ({ group, name }) => group === PULUMI_STACK.group && name === PULUMI_STACK.name,
    deletes: (manifest) =>
      valueAt(manifest, "spec", "destroyOnFinalize") === true && valueAt(manifest, "spec", "preview") !== true
        ? `all resources of the Pulumi stack ${textAt(manifest, "spec", "stack")}`
        : undefined,
  },
  sync: {
    kinds: [PULUMI_STACK],
    read(manifest) {
      const path = ["spec", "prerequisites"];
      return {
        inventory: [],
        stack: {
          name: textAt(manifest, "spec", "stack") ?? "",
          project: textAt(manifest, "status", "projectInfo", "name"),
          backend: textAt(manifest, "spec", "backend"),
        },
        isActive: valueAt(manifest, "spec", "preview") !== true,
        // It has no field for pausing. A prerequisite that doesn't exist stops its updates, but not its finalizer.
        pause: [{ path, value: [...listAt(manifest, ...path), { name: "paused-by-unwind" }] }],
      };
    },
  },
};

const ack: Operator = {
  name: "AWS Controllers for Kubernetes",
  external: {
    isKind: ({ group }) => group.endsWith(".services.k8s.aws"),
    finalizer: /\.services\.k8s\.aws/,
    isCloudResource: true,
    readsNamespace: true,
    deletes(manifest, { group }, namespace) {
      const own = annotation(manifest, "services.k8s.aws/deletion-policy");
      const policy = own ?? (namespace && annotation(namespace, `${group}/deletion-policy`));
      return policy === "retain" ? undefined : CLOUD_RESOURCE;
    },
  },
};

const crossplane: Operator = {
  name: "Crossplane",
  isInstaller: ({ group }) => group === "pkg.crossplane.io",
  external: {
    isKind: ({ group, name, categories = [] }) =>
      (/\.(upbound\.io|(aws|gcp|azure)\.crossplane\.io)$/.test(group) &&
        !/^(Cluster)?ProviderConfig(Usage)?$|^StoreConfig$/.test(name)) ||
      (categories.includes("crossplane") && categories.includes("managed")) ||
      categories.some((category) => category === "claim" || category === "composite"),
    finalizer: /^(finalizer\.managedresource|(finalizer|composite)\.apiextensions)\.crossplane\.io$/,
    isCloudResource: true,
    deletes(manifest) {
      const policies = listAt(manifest, "spec", "managementPolicies");
      const isDefault = policies.length === 0 || policies.includes("*");
      const deletes = isDefault ? textAt(manifest, "spec", "deletionPolicy") !== "Orphan" : policies.includes("Delete");
      return deletes ? CLOUD_RESOURCE : undefined;
    },
  },
};

const configConnector: Operator = {
  name: "Config Connector",
  external: {
    isKind: ({ group, name }) => group.endsWith(".cnrm.cloud.google.com") && !name.startsWith("ConfigConnector"),
    finalizer: /^cnrm\.cloud\.google\.com\//,
    isCloudResource: true,
    deletes: (it) =>
      annotation(it, "cnrm.cloud.google.com/deletion-policy") === "abandon" ? undefined : CLOUD_RESOURCE,
  },
};

const azureServiceOperator: Operator = {
  name: "Azure Service Operator",
  external: {
    finalizer: /^serviceoperator\.azure\.com\//,
    isCloudResource: true,
    deletes: (it) =>
      annotation(it, "serviceoperator.azure.com/reconcile-policy") === "detach-on-delete" ? undefined : CLOUD_RESOURCE,
  },
};

const clusterApi: Operator = {
  name: "Cluster API",
  external: {
    finalizer: /^cluster\.cluster\.x-k8s\.io$/,
    deletes: ({ metadata }) => `the cluster ${metadata.name} and its machines`,
  },
};

const kro: Operator = {
  name: "kro",
  external: { finalizer: /^kro\.run\/finalizer$/, deletes: () => "all that its resource graph made, wherever that is" },
};

const tofuController: Operator = {
  name: "Tofu Controller",
  external: {
    isKind: ({ group, name }) => group === "infra.contrib.fluxcd.io" && name === "Terraform",
    deletes: (it) =>
      valueAt(it, "spec", "destroyResourcesOnDeletion") === true ? "all resources in its Terraform state" : undefined,
  },
};

const hcpTerraform: Operator = {
  name: "HCP Terraform Operator",
  external: {
    finalizer: /^workspace\.app\.terraform\.io\/finalizer$/,
    deletes: () => "an HCP Terraform workspace, if its deletion policy says so",
  },
};

const AUTO_MODE = "eks.amazonaws.com";

const karpenter: Operator = {
  name: "Karpenter",
  nodes: {
    rankOf({ group, name }) {
      if (group === "karpenter.sh") return /^(NodePool|Provisioner)$/.test(name) ? 0 : 1;
      return (group.startsWith("karpenter.") || group === AUTO_MODE) && name.endsWith("NodeClass") ? 2 : undefined;
    },
    goesWithCluster: (manifest, { group }) =>
      [
        group,
        textAt(manifest, "spec", "nodeClassRef", "group"),
        textAt(manifest, "spec", "template", "spec", "nodeClassRef", "group"),
      ].includes(AUTO_MODE),
    doNotDisrupt: "karpenter.sh/do-not-disrupt",
    controller: /karpenter/,
  },
};

const externalDns: Operator = {
  name: "external-dns",
  dns: {
    image: /(^|\/)external-dns([:@]|$)/,
    hostnamesOf: (manifest) =>
      [
        ...(annotation(manifest, "external-dns.alpha.kubernetes.io/hostname")?.split(",") ?? []),
        ...listAt<{ host?: string }>(manifest, "spec", "rules").map(({ host = "" }) => host),
        ...listAt<string>(manifest, "spec", "hostnames"),
      ]
        .map((name) => name.trim().replace(/\.$/, ""))
        .filter(Boolean),
    settingsOf(flag) {
      const [policy = "sync"] = flag("policy");
      const domains = flag("domain-filter").map((domain) => domain.replace(/^\.|\.$/g, ""));
      const sources = flag("source").map((source) => source.replace(/^gateway-/, ""));
      return {
        covers: (kind, hostname) =>
          sources.includes(kind.name.toLowerCase()) &&
          (domains.length === 0 || domains.some((domain) => `.${hostname}`.endsWith(`.${domain}`))),
        neverDeletes: policy === "sync" ? undefined : `its policy is ${policy}`,
        intervalMs: parseDuration(flag("interval")[0] ?? "") ?? 60_000,
      };
    },
  },
};

const awsLoadBalancerController: Operator = {
  name: "AWS Load Balancer Controller",
  protectionOf: (manifest) =>
    [
      "service.beta.kubernetes.io/aws-load-balancer-attributes",
      "alb.ingress.kubernetes.io/load-balancer-attributes",
    ].find((name) => /deletion_protection\.enabled\s*=\s*true/.test(annotation(manifest, name) ?? "")),
};

const operatorLifecycleManager: Operator = {
  name: "OLM",
  isInstaller: ({ group }) => group === "operators.coreos.com",
};

const k3sHelmController: Operator = {
  name: "k3s Helm Controller",
  isInstaller: ({ group }) => group === "helm.cattle.io",
};

export const OPERATORS: readonly Operator[] = [
  argoCd,
  flux,
  pulumiOperator,
  ack,
  crossplane,
  configConnector,
  azureServiceOperator,
  clusterApi,
  kro,
  tofuController,
  hcpTerraform,
  karpenter,
  externalDns,
  awsLoadBalancerController,
  operatorLifecycleManager,
  k3sHelmController,
];
