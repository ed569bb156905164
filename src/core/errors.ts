/** The risks that can be accepted, one word each. There is no blanket force. */
export const FORCE_WORDS = [
  "environment",
  "protected",
  "locks",
  "pending",
  "unreachable",
  "finalizers",
  "data",
  "leftovers",
  "foreign",
] as const;

export type ForceWord = (typeof FORCE_WORDS)[number];

/** Something that stops a teardown. */
export interface Blocker {
  /** Stable, and listed in docs/troubleshooting.md. */
  readonly code: string;
  /** What it concerns: a stack, an endpoint, a resource. */
  readonly object: string;
  readonly cause: string;
  /** What to do about it. */
  readonly next: string;
  /** The word that accepts this risk, if one does. */
  readonly force?: ForceWord;
}

/** What a code means and how to go on, by code. The troubleshooting page is generated from these. */
export type CodeCatalogue = Readonly<Record<string, { readonly means: string; readonly remedy: string }>>;

/** The one family of errors: a code, a cause and the next step. */
export class UnwindError extends Error {
  override readonly name = "UnwindError";
  readonly code: string;
  readonly next: string;

  constructor(readonly blocker: Blocker) {
    super(`${blocker.object}: ${blocker.cause}`);
    this.code = blocker.code;
    this.next = blocker.next;
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Gives any error the shape of a blocker; `object` serves for those that aren't ours. */
export function blockerOf(error: unknown, object: string): Blocker {
  if (error instanceof UnwindError) return error.blocker;
  return {
    code: "unexpected",
    object,
    cause: messageOf(error),
    next: "Run the command again with UNWIND_DEBUG=1 to see where it failed.",
  };
}
