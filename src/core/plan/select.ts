import type { Blocker } from "../errors.js";
import { reachable, reversed, type Graph } from "../collections/graph.js";
import { isLive, type InspectedStack } from "../state/inspected-stack.js";
import { truncateList } from "../text.js";

export interface Selection {
  /** Destroy these components alone. */
  readonly only?: readonly string[];
  /** Keep these components, and what they depend on. */
  readonly except?: readonly string[];
  /** Keep these components, and what they depend on other than their hosts: see preserve.ts. */
  readonly preserve?: readonly string[];
  /** With `only`: also destroy what depends on them. */
  readonly withDependents?: boolean;
  /** Why a stack stays whatever is named, if it does. */
  readonly mustKeep?: (stack: InspectedStack) => string | undefined;
}

export interface Selected {
  /** Why each stack that stays does so. */
  readonly kept: ReadonlyMap<string, string>;
  readonly blockers: ReadonlyMap<string, Blocker>;
}

/** Decides which stacks stay in a destroy. */
export function selectForDestroy(stacks: readonly InspectedStack[], graph: Graph, selection: Selection): Selected {
  const { only = [], except = [], withDependents = false } = selection;
  const dependents = reversed(graph);
  const named = new Set(stacks.filter(({ component }) => only.includes(component)).map(({ id }) => id));
  const above = withDependents ? reachable(dependents, [...named]) : new Set();

  const kept = new Map<string, string>();
  for (const stack of stacks) {
    const { id, component, config } = stack;
    const reason = selection.mustKeep?.(stack);
    if (reason) kept.set(id, reason);
    else if (except.includes(component)) kept.set(id, "named by --except");
    else if (selection.preserve?.includes(component)) kept.set(id, "named by --preserve");
    else if (config.keep && !named.has(id)) kept.set(id, "keep: true");
  }
  for (const id of [...kept.keys()]) {
    for (const need of reachable(graph, [id], (node) => !kept.has(node))) {
      if (!kept.has(need) && !named.has(need)) kept.set(need, `${id} stays and needs it`);
    }
  }
  if (only.length === 0) return { kept, blockers: new Map() };

  for (const { id } of stacks) {
    if (!named.has(id) && !above.has(id) && !kept.has(id)) kept.set(id, "not named by --only");
  }
  const live = new Set(stacks.filter(isLive).map(({ id }) => id));
  const blockers = new Map<string, Blocker>();
  for (const id of [...named].filter((id) => live.has(id) && !kept.has(id))) {
    const standing = [...reachable(dependents, [id])].filter((other) => live.has(other) && kept.has(other));
    if (standing.length === 0) continue;
    blockers.set(id, {
      code: "live-dependent",
      object: id,
      cause: `${truncateList(standing)} would stay, and depend${standing.length === 1 ? "s" : ""} on it`,
      next: withDependents
        ? "These are kept on purpose. Name them in --only too, or leave this component."
        : "Add --with-dependents, or name them in --only too.",
    });
  }
  return { kept, blockers };
}
