/**
 * Refuses a destroy that would make Pulumi state unreadable: by deleting the store that is a backend, or the key that
 * encrypts a live stack's secrets. No force word lifts this, since the backend holds other environments too, and since
 * the state is the only record from which a destroy can go on.
 */
import type { Blocker } from "../../core/errors.js";
import type { DestroyContext, StackView } from "../../core/provider/provider.js";
import { textAt } from "../../core/state/properties.js";
import { labelOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { truncateList } from "../../core/text.js";
import { isReallyDeleted } from "./really-deleted.js";

/** How a provider recognises its own stores and keys. */
export interface StorageMatcher {
  /** Whether the backend at this URL is lost with this resource. */
  holdsBackend(resource: Resource, backend: URL): boolean;
  /** Whether the key at this secrets provider's URL is lost with this resource. */
  holdsKey(resource: Resource, secretsProvider: string): boolean;
}

/** The URL of each key that a stack still needs when this one is destroyed, with the names of those stacks. */
export function keysInUse(stack: StackView, { otherStacks }: DestroyContext): Map<string, string[]> {
  const keys = new Map<string, string[]>();
  for (const { name, state } of [stack, ...otherStacks.filter(({ goes }) => goes !== "earlier")]) {
    const url = state.secrets_providers?.type === "cloud" && textAt(state.secrets_providers.state, "url");
    if (url) keys.set(url, [...(keys.get(url) ?? []), name]);
  }
  return keys;
}

const RETAIN = "Or keep it: set `retainOnDelete` on it, and run `pulumi up`.";

export function checkBackendsAndKeys(stack: StackView, destroy: DestroyContext, matcher: StorageMatcher): Blocker[] {
  const deleted = resourcesOf(stack.state).filter(isReallyDeleted);
  const backends = destroy.backends.flatMap((backend) => {
    const url = URL.parse(backend);
    return deleted
      .filter((resource) => url && matcher.holdsBackend(resource, url))
      .map((resource) => ({
        code: "deletes-backend",
        object: labelOf(resource),
        cause: `the backend ${backend} needs it, so deleting it would lose the state of every stack there`,
        next:
          "Move every stack to another backend: `pulumi stack export --show-secrets --file F`, `pulumi login NEW`, " +
          `\`pulumi stack init\` and \`pulumi stack import --file F\`. Then run the command against that backend. ${RETAIN}`,
      }));
  });
  const keys = [...keysInUse(stack, destroy)].flatMap(([url, stacks]) =>
    deleted
      .filter((resource) => matcher.holdsKey(resource, url))
      .map((resource) => ({
        code: "deletes-secrets-key",
        object: labelOf(resource),
        cause: `without it, Pulumi can't decrypt the secrets of ${truncateList(stacks, 10)} (${url})`,
        next:
          "For each of those stacks, run `pulumi stack change-secrets-provider passphrase --stack NAME` in its " +
          `project's folder, or name another key in place of \`passphrase\`. ${RETAIN}`,
      })),
  );
  return [...backends, ...keys];
}
