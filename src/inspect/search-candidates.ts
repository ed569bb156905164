/**
 * Picks the stacks outside the config whose state the search reads.
 *
 * On a self-managed backend that is every live stack, since only a state shows what it depends on. Pulumi Cloud knows each
 * stack's dependents, and writes an audit event for every export, so there only the dependents are read.
 */
import { messageOf } from "../core/errors.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import { pluralize } from "../core/text.js";
import type { Backend, ListedStack } from "../pulumi/backend.js";
import { readDependents } from "../pulumi/cloud/stack-record.js";
import type { OpenedStack } from "./inspect-stacks.js";

export interface SearchScope {
  readonly ours: readonly OpenedStack[];
  readonly going: readonly OpenedStack[];
  /** Missing stacks whose settings hold a secrets key: their project may have been renamed. */
  readonly orphans: readonly OpenedStack[];
  /** The environment's name, without an organisation. */
  readonly ownName: string;
}

export interface Candidates {
  /** The likeliest first. */
  readonly toRead: readonly StackName[];
  /** The stacks with the environment's name in projects that the config doesn't list. */
  readonly namesakes: readonly ListedStack[];
  /** The full names that Pulumi Cloud gave as dependents. */
  readonly dependents: readonly string[];
  readonly notChecked: readonly string[];
}

export async function selectCandidates(
  backend: Backend,
  listing: readonly ListedStack[],
  { ours, going, orphans, ownName }: SearchScope,
  signal: AbortSignal,
): Promise<Candidates> {
  const here = (stacks: readonly OpenedStack[]): StackName[] =>
    stacks.filter((it) => it.backend === backend.shown).map(({ name }) => name);
  const ourNames = here(ours);
  const others = listing
    .filter(({ name, live }) => live && ourNames.some((it) => it.organization === name.organization))
    .filter(({ name }) => !ourNames.some((it) => fullName(it) === fullName(name)));
  const namesakes = others.filter(
    ({ name }) => name.stack === ownName && !ourNames.some(({ project }) => project === name.project),
  );
  const namedLike = (names: readonly StackName[]): ListedStack[] =>
    others.filter(({ name }) => names.some(({ stack }) => stack === name.stack));
  const namesOf = (stacks: readonly ListedStack[]): StackName[] => stacks.map(({ name }) => name);
  const inAnyCase = namesOf([
    ...namedLike(here(orphans)),
    ...namesakes.filter(({ resourceCount }) => resourceCount === undefined),
  ]);
  if (going.length === 0) return { toRead: inAnyCase, namesakes, dependents: [], notChecked: [] };

  const answer = await askForDependents(backend, here(going), signal);
  if (!answer) {
    const toRead = [...inAnyCase, ...namesOf([...namedLike(ourNames), ...others])];
    return { toRead, namesakes, dependents: [], notChecked: [] };
  }
  const empty = new Set(namesOf(listing.filter(({ live }) => !live)).map(fullName));
  const dependents = answer.dependents.filter((name) => !empty.has(fullName(name)));
  const toRead = [...dependents, ...inAnyCase];
  const read = new Set(toRead.map(fullName));
  const unread = others.filter(({ name }) => !read.has(fullName(name))).length;
  const limit = `whether any of ${pluralize(unread, "other stack")} uses what goes without a StackReference: on Pulumi Cloud, their states aren't read`;
  const notChecked = [...answer.notChecked, ...(unread > 0 ? [limit] : [])];
  return { toRead, namesakes, dependents: dependents.map(fullName), notChecked };
}

/** Undefined where the backend can't be asked. */
async function askForDependents(
  backend: Backend,
  going: readonly StackName[],
  signal: AbortSignal,
): Promise<{ dependents: StackName[]; notChecked: string[] } | undefined> {
  const { api } = backend;
  if (!api || !(await api.isAvailable(signal))) return undefined;
  const notChecked: string[] = [];
  const answers = await Promise.all(
    going.map((name) =>
      readDependents(api, name, signal).catch((error: unknown) => {
        notChecked.push(`whether other stacks depend on ${fullName(name)}: ${messageOf(error)}`);
        return [];
      }),
    ),
  );
  if (answers.includes(undefined)) return undefined;
  return { dependents: answers.flatMap((names = []) => names.map((name) => backend.spelled(name))), notChecked };
}
