/** What a drain may touch, and how it reports to its caller. */
import type { StepContext } from "../../core/provider/provider.js";
import { isForbidden } from "../client/client.js";
import { resourceOf, type Cluster, type Kind } from "../client/discovery.js";
import { keyOf, type KubeObject, type Named, type Propagation } from "../objects/objects.js";
import type { Sync } from "./operators.js";

export interface DrainScope {
  /** Namespaces that are about to be deleted, with all that they hold. */
  readonly namespaces: ReadonlySet<string>;
  /** Names of CRDs that are about to be deleted, with their instances in every namespace. */
  readonly crds?: ReadonlySet<string>;
  /** Single objects elsewhere that are about to be deleted, by `keyOf`. */
  readonly objects?: ReadonlyMap<string, KubeObject>;
  /** The Pulumi stack that is being destroyed, if any. The drain's pauses are recorded under its name. */
  readonly stack?: string;
  /** Whether this run destroys the stack that an operator deploys. */
  readonly destroysStack?: (stack: NonNullable<Sync["stack"]>) => boolean;
  /** Whether this run deletes the object at some point, within this scope or not. */
  readonly deletedInRun?: (object: Named) => boolean;
  /** This run deletes the cluster, though perhaps another drain takes all that is in it. */
  readonly clusterEnds?: boolean;
  /** The whole cluster is drained now, so load balancers and `Delete` volumes are drained in every namespace. */
  readonly cluster?: {
    /** Whether Karpenter's nodes are drained too. */
    readonly nodes: boolean;
    /** Whether the cloud's provider looks for this disk once the cluster is gone. */
    readonly sweepsVolume?: (id: string) => boolean;
  };
  /** Left alone for now, with all that it owns. */
  spares?(object: Named & { readonly uid: string }): boolean;
  /** Meant to outlive the teardown. Such a webhook or APIService is not removed, even if its Service is. */
  retains?(object: KubeObject): boolean;
  /** A finalizer that no force removes. */
  readonly respects?: (finalizer: string) => boolean;
  /**
   * Defined for the objects that the caller declared and means to delete. Within a wave, lower ranks go first. A declared
   * object needs no `--force data`.
   */
  rankOf?(object: KubeObject): number | undefined;
  /** The declared objects that must be gone before these are deleted, in groups that go one after another. */
  readonly dependentsOf?: (objects: readonly KubeObject[]) => KubeObject[][];
  /** How an object is deleted. By default, in the background. */
  readonly propagationOf?: (object: KubeObject) => Propagation | undefined;
}

export type DrainContext = Pick<StepContext, "forced" | "finalizerGraceMs" | "deleteTimeoutMs" | "waiting" | "report">;

/** A drain under way. */
export interface Drain {
  readonly cluster: Cluster;
  readonly scope: DrainScope;
  readonly context: DrainContext;
}

/** It is deleted whatever the drain does: with its namespace, with its CRD or by itself. */
export const isInScope = (scope: DrainScope, object: Named & { kind: Partial<Kind>; uid?: string }): boolean =>
  isDeletedWithContainer(scope, object) || isListed(scope, object);

export const isDeletedWithContainer = (
  scope: DrainScope,
  { kind, namespace }: Named & { kind: Partial<Kind> },
): boolean =>
  scope.namespaces.has(namespace ?? "") || (kind.plural !== undefined && !!scope.crds?.has(resourceOf(kind as Kind)));

function isListed(scope: DrainScope, object: Named & { uid?: string }): boolean {
  const listed = scope.objects?.get(keyOf(object));
  return listed !== undefined && (object.uid ?? listed.uid) === listed.uid;
}

/** A missing right is reported as not checked, since a destroy may well succeed without it. */
export async function ifAllowed<T>(work: Promise<T>, context: Pick<DrainContext, "report">): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!isForbidden(error)) throw error;
    context.report({ notChecked: [missingRight(error)] });
    return undefined;
  }
}

/** Without the object's name, so that one missing right makes one line. */
export const missingRight = ({ message }: Error): string => `Kubernetes: ${message.replace(/^.*? is forbidden: /, "")}`;
