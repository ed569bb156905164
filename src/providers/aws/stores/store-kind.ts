import type { Resource } from "../../../core/state/state.js";
import type { Session } from "../access/session.js";

export interface Item {
  readonly label: string;
  /** Equal to the key of the Pulumi resource that manages it, if one does. */
  readonly key?: string;
}

/** A page of what a store holds. */
export interface Batch {
  readonly items: readonly Item[];
  /** Deletes these items. */
  remove(): Promise<void>;
}

/** A kind of resource that AWS deletes only when it is empty. */
export interface StoreKind {
  readonly types: RegExp;
  /** With this property set, the provider empties the store by itself. */
  readonly setting: string;
  /** What it holds, in the plural. */
  readonly holds: string;
  /** The key of the item that a resource manages, if it manages one of this kind. */
  keyOf(resource: Resource): string | undefined;
  /** Yields nothing for a store that is gone. A batch may be removed before the next is asked for. */
  batches(store: Resource, session: Session, account: string | undefined): AsyncIterable<Batch>;
}
