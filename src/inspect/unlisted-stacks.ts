/** Searches the backend for live stacks that the environment doesn't list, since they may stand on ours. */
import pLimit from "p-limit";
import { formatDuration } from "../core/time/duration.js";
import { messageOf, type Blocker } from "../core/errors.js";
import { fullName, parseName, type StackName } from "../core/state/stack-names.js";
import { isEmpty, referencesOf } from "../core/state/state.js";
import type { UnlistedStack } from "../core/plan/destroy-scope.js";
import { pluralize } from "../core/text.js";
import type { Backend } from "../pulumi/backend.js";
import { deadline } from "../core/time/deadline.js";
import type { OpenedStack } from "./inspect-stacks.js";
import type { LocatedStack } from "./locate-stacks.js";
import type { Run } from "../run/run.js";

export interface Found extends UnlistedStack {
  readonly backend: string;
  /** The full names of the stacks that it references. */
  readonly references: readonly string[];
}

export interface Search {
  readonly found: readonly Found[];
  readonly notChecked: readonly string[];
}

const SEARCH_TIME = 15_000;

/** All live stacks of the backends of `ours`, but for `ours`. Bounded in time, and says if it was cut short. */
export async function searchOutsiders(run: Run, ours: readonly LocatedStack[], within = SEARCH_TIME): Promise<Search> {
  const { signal, clear } = deadline([run.signal], { of: "the search", setting: "", total: within });
  const listed = new Set(ours.map(({ stack }) => `${stack.backend.url} ${stack.fullName}`));
  const likely = new Set(ours.map(({ stack }) => stack.name.stack));
  const organizations = new Set(ours.map(({ stack }) => stack.name.organization));
  const found: Found[] = [];
  const notChecked: string[] = [];

  const read = async (backend: Backend, name: StackName): Promise<void> => {
    const outsider = await run.once(`outsider ${backend.url} ${fullName(name)}`, async () => {
      const state = await (await run.pulumi.stack(backend, { name: name.project }, name)).read(signal);
      const references = referencesOf(state).map((reference) => fullName(parseName(reference.name, name)));
      return state && { name: fullName(name), backend: backend.shown, state, references };
    });
    if (outsider && !isEmpty(outsider.state)) found.push(outsider);
  };
  const search = async (backend: Backend): Promise<void> => {
    const names = (await run.pulumi.list(backend, signal))
      .filter(({ name, live }) => live && organizations.has(name.organization))
      .map(({ name }) => name)
      .filter((name) => !listed.has(`${backend.url} ${fullName(name)}`))
      .sort((a, b) => Number(likely.has(b.stack)) - Number(likely.has(a.stack)));
    const limit = pLimit(16);
    const results = await Promise.allSettled(names.map((name) => limit(() => read(backend, name))));
    const missed = results.filter(({ status }) => status === "rejected").length;
    const why = signal.aborted ? `the search was cut short after ${formatDuration(within)}` : "they couldn't be read";
    if (missed > 0)
      notChecked.push(`whether ${missed} of ${pluralize(names.length, "other stack")} stand on ours: ${why}`);
  };

  for (const backend of new Set(ours.map(({ stack }) => stack.backend))) {
    await search(backend).catch((error) => notChecked.push(`whether other stacks stand on ours: ${messageOf(error)}`));
  }
  clear();
  run.signal.throwIfAborted();
  return { found: found.sort((a, b) => (a.name < b.name ? -1 : 1)), notChecked };
}

export const standingOn = (member: OpenedStack, found: readonly Found[]): Blocker[] =>
  found
    .filter(({ backend, references }) => backend === member.backend && references.includes(member.stack.fullName))
    .map(({ name }) => ({
      code: "foreign-stack",
      object: name,
      cause: `it is live, references ${member.stack.fullName}, and is not part of this environment`,
      next: `Destroy it first, or add it to the config. --force foreign=${member.component} goes on regardless.`,
      force: "foreign",
    }));
