/**
 * Pulumi's own preview of a destroy has the last word. If it fails, the destroy is refused. If it succeeds, it bounds
 * what a provider's step may delete or drop without Pulumi.
 */
import type { Blocker } from "../errors.js";
import type { ProviderStep } from "../provider/provider.js";
import { isManaged, labelOf, type Resource } from "../state/state.js";
import { truncateList } from "../text.js";

export interface DestroyPreview {
  /** URNs that Pulumi would take out of the state. */
  readonly removed: ReadonlySet<string>;
  /** Those of them that it would leave alive. */
  readonly retained: ReadonlySet<string>;
  readonly warnings: readonly string[];
}

export interface PreviewFailure {
  readonly blocker: Blocker;
  /** Each of Pulumi's errors, with the URN that it concerns. They aren't redacted, so they are only for matching. */
  readonly errors: readonly string[];
  readonly warnings: readonly string[];
}

export const hasFailed = (preview: DestroyPreview | PreviewFailure): preview is PreviewFailure => "blocker" in preview;

/** URNs that the step deletes or drops without Pulumi. */
export const touchedBy = ({ drops = [], deletes = [] }: ProviderStep): Set<string> => new Set([...drops, ...deletes]);

/** Why the preview forbids this step, if it does. A `forget` step deletes nothing, so it may drop what is retained. */
export function whyOutOfBounds(
  step: ProviderStep,
  resources: readonly Resource[],
  preview: DestroyPreview,
): string | undefined {
  const touched = touchedBy(step);
  const isAllowed = ({ urn }: Resource): boolean =>
    preview.removed.has(urn) && (step.kind === "forget" || !preview.retained.has(urn));
  // A preview doesn't list default providers, nor the views of another resource.
  const outside = resources.filter((it) => touched.has(it.urn) && isManaged(it) && !it.viewOf && !isAllowed(it));
  return outside.length > 0 ? `Pulumi's preview doesn't delete ${truncateList(outside.map(labelOf))}` : undefined;
}

/** How Pulumi words the failures that our own blockers of these codes stand for. */
const WORDS_BY_CODE: Readonly<Record<string, RegExp>> = {
  protected: /because it is protected|marked for protection/,
  locked: /the stack is currently locked by|Another update is currently in progress/,
  "needs-program": /--run-program|has delete hooks registered/,
};

/**
 * Whether each of the preview's errors is one that the plan already deals with, by a blocker of its own or by removing
 * the cause first. `codes` are those causes; `providers` are the URNs of provider resources that can't log in as they are.
 */
export function isAccountedFor(
  { errors }: PreviewFailure,
  codes: readonly string[],
  providers: readonly string[],
): boolean {
  return errors.every(
    (error) =>
      codes.some((code) => WORDS_BY_CODE[code]?.test(error)) ||
      providers.some((urn) => error.startsWith(`${urn}\n`) || error.includes(`${urn}::`)),
  );
}

export const previewBlocker = ({ blocker }: PreviewFailure): Blocker =>
  ["pulumi-failed", "resource-timed-out"].includes(blocker.code)
    ? {
        code: "preview-failed",
        object: blocker.object,
        cause: `Pulumi can't preview its destroy: ${blocker.cause}`,
        next: `${blocker.next.replace(/ Then run .*/, "")} \`pulumi destroy --preview-only\` shows when it is fixed; then run this command again.`,
      }
    : blocker;
