/** Searches the backend for live stacks that the config doesn't list, since they may depend on ours. */
import pLimit from "p-limit";
import { messageOf, type Blocker } from "../core/errors.js";
import type { UnlistedStack } from "../core/plan/destroy-scope.js";
import { textAt } from "../core/state/properties.js";
import { fullName, parseName } from "../core/state/stack-names.js";
import {
  isEmpty,
  isProvider,
  isStackReference,
  referencesOf,
  resourcesOf,
  type Resource,
  type State,
} from "../core/state/state.js";
import { pluralize } from "../core/text.js";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import type { Backend } from "../pulumi/backend.js";
import type { StackHandle } from "../pulumi/stack.js";
import type { With } from "./context.js";
import { viewOf, type OpenedStack } from "./inspect-stacks.js";
import { stackKey } from "./locate-stacks.js";

export interface FoundStack extends UnlistedStack {
  readonly backend: string;
  /** The full names of the stacks that it references. */
  readonly references: readonly string[];
}

export interface SearchResult {
  readonly found: readonly FoundStack[];
  readonly notChecked: readonly string[];
}

/** Spares a fleet reading the same stacks once per environment, as long as they are small enough to keep. */
export class StateCache {
  readonly #states = new Map<string, Promise<State | undefined>>();
  #bytesLeft = 20_000_000;

  read(handle: StackHandle, signal: AbortSignal): Promise<State | undefined> {
    const key = stackKey(handle);
    const known = this.#states.get(key);
    if (known || this.#bytesLeft <= 0) return known ?? handle.read(signal);
    const reading = handle.read(signal);
    this.#states.set(key, reading);
    reading.then(
      (state) => (this.#bytesLeft -= JSON.stringify(state ?? {}).length),
      () => this.#states.delete(key),
    );
    return reading;
  }
}

const SEARCH_MS = 15_000;

/**
 * Reads the other live stacks of our backends and organisations, and keeps of each only what `going` stacks' providers ask
 * for. Where nothing goes, only stacks with the name of a missing one can matter. It says so if its time runs out.
 */
export async function searchUnlistedStacks(
  context: With<"pulumi" | "signal">,
  ours: readonly OpenedStack[],
  going: readonly OpenedStack[],
  cache?: StateCache,
): Promise<SearchResult> {
  const { signal, clear } = deadline([context.signal], { of: "the search", setting: "", total: SEARCH_MS });
  const listed = new Set(ours.map(({ handle }) => stackKey(handle)));
  const ourNames = new Set(ours.map(({ name }) => name.stack));
  const organizations = new Set(ours.map(({ name }) => name.organization));
  const selectors = going.flatMap((stack) =>
    stack.facts.flatMap(({ provider }) => provider.selectRelated?.(viewOf(stack)) ?? []),
  );
  const found: FoundStack[] = [];
  const notChecked: string[] = [];

  async function read(handle: StackHandle): Promise<void> {
    signal.throwIfAborted();
    const state = await (cache ? cache.read(handle, signal) : handle.read(signal));
    if (!state || isEmpty(state)) return;
    found.push({
      name: handle.fullName,
      backend: handle.backend.shown,
      references: referencesOf(state).map((reference) => fullName(parseName(reference.name, handle.name))),
      state: {
        secrets_providers: state.secrets_providers,
        resources: resourcesOf(state).flatMap((it) => related(it, selectors)),
      },
    });
  }

  async function search(backend: Backend): Promise<void> {
    const handles = (await context.pulumi.list(backend, signal))
      .filter(
        ({ name, live }) =>
          live && organizations.has(name.organization) && (going.length > 0 || ourNames.has(name.stack)),
      )
      .map(({ name }) => context.pulumi.stack(backend, name))
      .filter((handle) => !listed.has(stackKey(handle)))
      .sort((a, b) => Number(ourNames.has(b.name.stack)) - Number(ourNames.has(a.name.stack)));
    // Components with different variables may share a backend, and its stacks are read once.
    handles.forEach((handle) => listed.add(stackKey(handle)));
    // Each state being read is in memory whole, and reading a folder is bound by the processor anyway.
    const limit = pLimit(backend.folder ? 2 : 8);
    const results = await Promise.allSettled(handles.map((handle) => limit(read, handle)));
    const missed = results.filter(({ status }) => status === "rejected").length;
    const why = signal.aborted
      ? `the search was cut short after ${formatDuration(SEARCH_MS)}`
      : "they couldn't be read";
    if (missed > 0)
      notChecked.push(`whether ${missed} of ${pluralize(handles.length, "other stack")} depend on ours: ${why}`);
  }

  for (const backend of new Set(ours.map(({ handle }) => handle.backend))) {
    await search(backend).catch((error) => notChecked.push(`whether other stacks depend on ours: ${messageOf(error)}`));
  }
  clear();
  context.signal.throwIfAborted();
  return { found: found.sort((a, b) => (a.name < b.name ? -1 : 1)), notChecked };
}

/** Where several providers want parts of one entry, it is kept whole. */
function related(resource: Resource, selectors: readonly ((resource: Resource) => Resource | undefined)[]): Resource[] {
  if (isProvider(resource)) return [{ ...resource, outputs: undefined }];
  const parts = selectors.flatMap((select) => select(resource) ?? []);
  if (parts.length === 0) return isStackReference(resource) ? [{ ...resource, outputs: undefined }] : [];
  return new Set(parts.map((part) => JSON.stringify(part))).size === 1 ? parts.slice(0, 1) : [resource];
}

export const unlistedDependents = (stack: OpenedStack, found: readonly FoundStack[]): Blocker[] =>
  found
    .filter(({ backend, references }) => backend === stack.backend && references.includes(stack.handle.fullName))
    .map(({ name }) => ({
      code: "foreign-stack",
      object: name,
      cause: `it is live, references ${stack.handle.fullName}, and is not part of this environment`,
      next: `Destroy it first, or add it to the config. --force foreign=${stack.component} goes on regardless.`,
      force: "foreign",
    }));

/** The salt or the data key in the settings file of a stack that is missing. Pulumi makes a new one for each stack. */
export async function orphanedSecretsKey({ state, unreadable, handle }: OpenedStack): Promise<string | undefined> {
  const settings = state || unreadable ? undefined : await handle.workspace.settings();
  return settings?.salt ?? settings?.encryptedKey;
}

/** A live stack of the same name that has this key is the component's own stack, under its project's former name. */
export const renamedProject = (stack: OpenedStack, key: string, found: readonly FoundStack[]): Blocker[] =>
  found
    .filter(({ name, backend }) => backend === stack.backend && name.endsWith(`/${stack.name.stack}`))
    .filter(({ state }) =>
      ["salt", "encryptedkey"].some((field) => textAt(state.secrets_providers, "state", field) === key),
    )
    .map(({ name }) => ({
      code: "renamed-project",
      object: name,
      cause: `it is live, and has the secrets key of the settings of ${stack.handle.fullName}, which doesn't exist: the project seems to have been renamed`,
      next:
        `Put the name ${name.split("/")[1]} back in Pulumi.yaml, or move the stack with \`pulumi stack rename\`. ` +
        `If it is another project's, --force foreign=${stack.component} leaves it alone and goes on.`,
      force: "foreign",
    }));
