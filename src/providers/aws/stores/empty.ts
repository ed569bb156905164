/** Buckets, zones and repositories that would fail a destroy by not being empty, and the step that empties them. */
import { UnwindError } from "../../../core/errors.js";
import { propertyOf } from "../../../core/state/properties.js";
import type { Findings, ProviderContext, ProviderStep, StepContext } from "../../../core/provider/provider.js";
import { withDependencies } from "../../../core/state/dependencies.js";
import { isManaged, labelOf, nameOf, type Resource } from "../../../core/state/state.js";
import { truncateList } from "../../../core/text.js";
import { waitFor } from "../../../core/time/wait.js";
import { runCheck, hasErrorName, describeAwsError } from "../access/errors.js";
import { openSession, type Access } from "../access/session.js";
import type { RegionResources } from "../regions.js";
import { buckets } from "./buckets.js";
import { repositories } from "./repositories.js";
import type { StoreKind } from "./store-kind.js";
import { zones } from "./zones.js";

export interface Store {
  readonly kind: StoreKind;
  readonly resource: Resource;
  readonly access: Access;
  readonly account: string | undefined;
}

const KINDS = [buckets, zones, repositories];
const EXAMPLES = 3;

const titleOf = ({ resource }: Store): string =>
  labelOf(resource) + (nameOf(resource.urn) === resource.id ? "" : ` (${resource.id})`);

/** The region's stores that the provider wouldn't empty by itself. */
export const storesOf = ({ resources, access, account }: RegionResources): Store[] =>
  resources.flatMap((resource) => {
    const kind = KINDS.find(({ types }) => types.test(resource.type));
    // With `deletedWith`, Pulumi never asks for its deletion.
    const mustBeEmpty = kind && !resource.deletedWith && propertyOf(resource, kind.setting) !== true;
    return access && mustBeEmpty ? [{ kind, resource, access, account }] : [];
  });

/** The keys of the items that these resources manage. */
export const managedItemKeys = (resources: readonly Resource[]): Set<string> =>
  new Set(resources.flatMap((resource) => KINDS.flatMap((kind) => kind.keyOf(resource) ?? [])));

/** Items in `deletedKeys` don't count, as Pulumi deletes them first. Stops at the first page that has any other. */
export function checkEmpty(
  store: Store,
  deletedKeys: ReadonlySet<string>,
  context: ProviderContext,
): Promise<Findings> {
  const { kind, resource, access, account } = store;
  return runCheck(`Whether ${titleOf(store)} is empty`, context.signal, async () => {
    for await (const { items } of kind.batches(resource, openSession(access, context), account)) {
      const staying = new Set(items.filter(({ key }) => !key || !deletedKeys.has(key)).map(({ label }) => label));
      if (staying.size === 0) continue;
      const examples = [...staying].slice(0, EXAMPLES).join(", ");
      const blocker = {
        code: "aws-not-empty",
        object: titleOf(store),
        cause: `it holds ${kind.holds} that this destroy wouldn't delete, such as ${examples}`,
        next: `Save what you need and empty it, or set \`${kind.setting}\` in the program and run \`pulumi up\`.`,
        force: "data" as const,
      };
      return { blockers: [blocker] };
    }
    return {};
  });
}

/**
 * The state doesn't say what writes to a store. So Pulumi first destroys all `possibleWriters`, except those that a
 * store depends on. `pending.stores` are all that are still to be emptied, by this step or a later one.
 */
export function emptyStep(
  stores: readonly Store[],
  possibleWriters: readonly Resource[],
  pending: { readonly stores: readonly Store[]; readonly resources: readonly Resource[] },
): ProviderStep {
  const needed = withDependencies(
    pending.resources,
    pending.stores.map(({ resource }) => resource.urn),
  );
  return {
    kind: "empty",
    title: `empty ${truncateList(stores.map(({ resource }) => labelOf(resource)))} (--force data)`,
    deletes: stores.map(({ resource }) => resource.urn),
    runsBefore: stores.map(({ resource }) => resource.urn),
    details: stores.map(titleOf),
    destroyFirst: possibleWriters
      .filter((resource) => isManaged(resource) && !needed.has(resource.urn))
      .map(({ urn }) => urn),
    async run(context) {
      for (const store of stores) await emptyStore(store, context);
    },
  };
}

async function emptyStore(store: Store, context: StepContext): Promise<void> {
  const { kind, resource, access, account } = store;
  const session = openSession(access, context);
  let deleted = 0;
  let seenAny = false;

  /** Deletes all that is listed. Only a round that lists nothing shows the store empty. */
  async function deleteListed(): Promise<string | undefined> {
    const before = deleted;
    for await (const batch of kind.batches(resource, session, account)) {
      if (batch.items.length === 0) continue;
      seenAny = true;
      await batch.remove();
      deleted += batch.items.length;
      context.waiting(`${titleOf(store)} to be empty: ${deleted} deleted so far`);
    }
    return deleted > before ? "something keeps writing to it" : undefined;
  }

  let failure;
  try {
    // The first round takes as long as the store is large, so the time-out starts after it.
    failure =
      (await deleteListed()) &&
      (await waitFor(deleteListed, { within: context.deleteTimeoutMs, signal: context.signal }));
  } catch (error) {
    context.signal.throwIfAborted();
    // It may well be empty, and then Pulumi needs no right to list it.
    if (!seenAny && hasErrorName(error, /^AccessDenied/)) {
      context.report({ notChecked: [`Whether ${titleOf(store)} is empty: ${describeAwsError(error)}`] });
    } else failure = describeAwsError(error);
  } finally {
    const what = `Deleted ${kind.holds} from ${titleOf(store)}: ${deleted}`;
    if (deleted > 0) context.report({ forced: [{ word: "data", what }] });
  }
  if (failure) {
    const next = "Fix the cause, or empty it by hand, and run the command again.";
    throw new UnwindError({ code: "aws-empty-failed", object: titleOf(store), cause: failure, next });
  }
}
