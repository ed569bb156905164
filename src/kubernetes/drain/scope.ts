/** What a drain may touch, and how it reaches whoever asked for it. */
import type { StepContext } from "../../core/provider/provider.js";
import { isForbidden } from "../client/client.js";
import { resourceOf, type Kind } from "../client/discovery.js";
import { keyOf, type KubeObject, type Named } from "../objects/objects.js";

export interface DrainScope {
  /** Namespaces that are about to be deleted, with all that they hold. */
  readonly namespaces: ReadonlySet<string>;
  /** Names of CRDs that are about to be deleted, with their instances in every namespace. */
  readonly crds?: ReadonlySet<string>;
  /** Single objects elsewhere that are about to be deleted, by `keyOf`. */
  readonly objects?: ReadonlyMap<string, KubeObject>;
  /** The cluster itself is about to go: its balancers and `Delete` volumes are taken everywhere, and perhaps its nodes. */
  readonly cluster?: { readonly nodes: boolean };
  /** Left alone for now, with all that it owns. */
  spares?(object: Named & { readonly uid: string }): boolean;
  /** A finalizer that no force strips. */
  readonly respects?: (finalizer: string) => boolean;
  /**
   * The place of an object that the caller declared and means to delete; lower ones go first. Such an object needs no
   * `data` force.
   */
  rankOf?(object: KubeObject): number | undefined;
}

export type DrainContext = Pick<StepContext, "forced" | "finalizerGraceMs" | "deleteTimeoutMs" | "waiting" | "report">;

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
