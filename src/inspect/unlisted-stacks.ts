/** Searches the backend for live stacks that the config doesn't list, since they may depend on ours. */
import pLimit from "p-limit";
import { messageOf, type Blocker } from "../core/errors.js";
import type { UnlistedStack } from "../core/plan/destroy-scope.js";
import { textAt } from "../core/state/properties.js";
import { fullName, parseName, shortName } from "../core/state/stack-names.js";
import {
  isEmpty,
  isProvider,
  isStackReference,
  referencesOf,
  resourcesOf,
  type Resource,
  type State,
} from "../core/state/state.js";
import { pluralize, truncateList } from "../core/text.js";
import { deadline } from "../core/time/deadline.js";
import { formatDuration } from "../core/time/duration.js";
import type { Backend, ListedStack } from "../pulumi/backend.js";
import type { StackHandle } from "../pulumi/stack.js";
import type { With } from "./context.js";
import { selectCandidates, type SearchScope } from "./search-candidates.js";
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
  readonly warnings: readonly string[];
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
/** There the search reads few states, but may have to wait out a rate limit. */
const CLOUD_SEARCH_MS = 60_000;
const MOST_NAMESAKES_SHOWN = 20;

export interface SearchOptions extends Pick<SearchScope, "going" | "orphans"> {
  readonly cache?: StateCache;
}

/**
 * Reads the other live stacks that `selectCandidates` picks, and keeps of each only what `going` stacks' providers ask for.
 * It warns of those that have the environment's name, and says so if its time runs out.
 */
export async function searchUnlistedStacks(
  context: With<"pulumi" | "signal" | "environment">,
  ours: readonly OpenedStack[],
  { going, orphans, cache }: SearchOptions,
): Promise<SearchResult> {
  const total = ours.some(({ handle }) => handle.backend.isCloud) ? CLOUD_SEARCH_MS : SEARCH_MS;
  const { signal, clear } = deadline([context.signal], { of: "the search", setting: "", total });
  const seen = new Set(ours.map(({ handle }) => stackKey(handle)));
  const ownName = shortName(context.environment);
  const namesakes = new Set<string>();
  const selectors = going.flatMap((stack) =>
    stack.facts.flatMap(({ provider }) => provider.selectRelated?.(viewOf(stack)) ?? []),
  );
  const found: FoundStack[] = [];
  const notChecked: string[] = [];
  const warnings: string[] = [];

  /** Resolves to whether the stack exists. */
  async function read(handle: StackHandle): Promise<boolean> {
    signal.throwIfAborted();
    const state = await (cache ? cache.read(handle, signal) : handle.read(signal));
    if (!state || isEmpty(state)) return Boolean(state);
    found.push({
      name: handle.fullName,
      backend: handle.backend.shown,
      references: referencesOf(state).map(({ name }) => fullName(handle.backend.spelled(parseName(name, handle.name)))),
      state: {
        secrets_providers: state.secrets_providers,
        resources: resourcesOf(state).flatMap((it) => related(it, selectors)),
      },
    });
    return true;
  }

  async function search(backend: Backend): Promise<void> {
    const listing = await context.pulumi.list(backend, signal);
    const candidates = await selectCandidates(backend, listing, { ours, going, orphans, ownName }, signal);
    notChecked.push(...candidates.notChecked);
    const handles = candidates.toRead
      .map((name) => context.pulumi.stack(backend, name))
      // Components with different variables may share a backend, and its stacks are read once.
      .filter((handle) => !seen.has(stackKey(handle)) && seen.add(stackKey(handle)));
    // Each state being read is in memory whole, and reading a folder is bound by the processor anyway.
    const limit = pLimit(backend.folder ? 2 : 8);
    const results = await Promise.allSettled(handles.map((handle) => limit(read, handle)));
    const missed = results.filter(({ status }) => status === "rejected").length;
    const why = signal.aborted ? `the search was cut short after ${formatDuration(total)}` : "they couldn't be read";
    if (missed > 0)
      notChecked.push(`whether ${missed} of ${pluralize(handles.length, "other stack")} depend on ours: ${why}`);

    for (const [index, { fullName: name }] of handles.entries()) {
      const result = results[index];
      if (result?.status !== "fulfilled" || result.value || !candidates.dependents.includes(name)) continue;
      warnings.push(
        `Pulumi Cloud lists ${name} as depending on a stack that goes, but doesn't show it to ${backend.user}. If it is live, it loses what it stands on.`,
      );
    }
    const isLive = ({ name, resourceCount }: ListedStack): boolean =>
      Boolean(resourceCount) || found.some((it) => it.backend === backend.shown && it.name === fullName(name));
    candidates.namesakes.filter(isLive).forEach(({ name }) => namesakes.add(fullName(name)));
  }

  for (const backend of new Set(ours.map(({ handle }) => handle.backend))) {
    const what = going.length > 0 ? "depend on ours" : "have this environment's name";
    await search(backend).catch((error) => notChecked.push(`whether other stacks ${what}: ${messageOf(error)}`));
  }
  clear();
  context.signal.throwIfAborted();
  if (namesakes.size > 0) {
    const names = truncateList([...namesakes].sort(), MOST_NAMESAKES_SHOWN);
    warnings.push(
      `The config doesn't list the project of ${names}, which ${namesakes.size > 1 ? "are" : "is"} live under this environment's name and will stay. If it belongs to ${ownName}, add it as a component.`,
    );
  }
  return { found: found.sort((a, b) => (a.name < b.name ? -1 : 1)), notChecked, warnings };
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
