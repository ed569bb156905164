/**
 * What a missing stack means. Mostly it was never deployed, or was removed. But its name may be a slip, and Pulumi Cloud
 * answers for a stack that the token may not see as for one that doesn't exist.
 */
import { reachable, type Graph } from "../core/collections/graph.js";
import { groupBy } from "../core/collections/groups.js";
import type { Blocker } from "../core/errors.js";
import type { Findings } from "../core/provider/provider.js";
import { environmentsOf, fullName, shortName } from "../core/state/stack-names.js";
import { suggest, truncateList } from "../core/text.js";
import type { Backend } from "../pulumi/backend.js";
import type { With } from "./context.js";
import type { OpenedStack } from "./inspect-stacks.js";

const isMissing = ({ state, unreadable }: OpenedStack): boolean => !state && !unreadable;

/** Blocks where the options, or else the config, say that the stack must exist. */
export function requiredStack({ options, settings }: With<"options" | "settings">, stack: OpenedStack): Blocker[] {
  const required = options.requireExisting ?? settings.requireExisting ?? false;
  if (!isMissing(stack) || !(typeof required === "boolean" ? required : required.includes(stack.component))) return [];
  const { user = "these credentials" } = stack.handle.backend;
  const cause = `there is no such stack in ${stack.backend}, or ${user} may not see it`;
  const lift =
    options.requireExisting === undefined
      ? "if it is known to be gone, add --no-require-existing"
      : "or leave out --require-existing";
  const next = `Check the name, the backend and the token's rights; ${lift}.`;
  return [{ code: "missing-stack", object: fullName(stack.name), cause, next }];
}

/** Warns where a stack that Pulumi Cloud doesn't show would lose what it stands on, if it exists after all. */
export function hiddenDependent(stack: OpenedStack, graph: Graph, going: readonly OpenedStack[]): string[] {
  const { user } = stack.handle.backend;
  if (user === undefined || !isMissing(stack)) return [];
  const below = reachable(graph, [stack.id]);
  const bases = going.map(({ id }) => id).filter((id) => below.has(id));
  if (bases.length === 0) return [];
  return [
    `Pulumi Cloud shows ${user} no stack ${fullName(stack.name)}. It answers the same where ${user} may not see a stack of the organisation ${stack.name.organization}. If this one exists, it loses ${truncateList(bases)}; --require-existing refuses instead.`,
  ];
}

/** For an organisation in which nothing was found. */
export function unknownOrganization(backend: Backend, organization: string): Blocker[] {
  if (!backend.isCloud || backend.organizations.includes(organization)) return [];
  const cause = `no stack was found in it, and ${backend.user} isn't one of its members, so nothing shows that the stacks are gone`;
  const next = `${suggest(organization, [...new Set(backend.organizations)])} Or log in as one of its members.`;
  return [{ code: "unknown-organization", object: organization, cause, next }];
}

type Context = With<"environment" | "settings" | "pulumi" | "signal">;

/** Refuses an organisation that the user can't see into, and suggests a name where the environment has no stack. */
export async function checkMissingEnvironment(context: Context, stacks: readonly OpenedStack[]): Promise<Findings> {
  const blockers = groupBy(stacks, ({ backend, name }) => `${backend} ${name.organization}`)
    .filter((group) => group.every(isMissing))
    .flatMap(([{ handle, name }]) => unknownOrganization(handle.backend, name.organization));
  return { blockers, warnings: await nearEnvironment(context, stacks) };
}

/** "Did you mean", where no stack has the environment's name and another environment's name is near. */
export async function nearEnvironment(context: Context, stacks: readonly OpenedStack[]): Promise<string[]> {
  const { environment, settings, pulumi, signal } = context;
  const patternOf = ({ component, config }: OpenedStack): string =>
    shortName(settings.stacks?.[component] ?? config.stack ?? "{stack}");
  const own = stacks.filter((stack) => patternOf(stack).includes("{stack}"));
  if (!own.every(isMissing)) return [];

  const projects = groupBy(own, ({ backend, name }) => `${backend} ${name.organization}/${name.project}`);
  const finding = projects.map(async (group) => {
    const [{ handle, name: wanted }] = group;
    const names = (await pulumi.list(handle.backend, signal).catch(() => []))
      .filter(({ name }) => name.organization === wanted.organization && name.project === wanted.project)
      .map(({ name }) => name.stack);
    return environmentsOf(names, group.map(patternOf), "*");
  });
  const prefix = environment.slice(0, environment.lastIndexOf("/") + 1);
  const known = (await Promise.all(finding)).flat().filter((name) => prefix + name !== environment);
  const nearest = /^Did you mean "(.*)"\?$/.exec(suggest(shortName(environment), known.sort()))?.[1];
  return nearest ? [`The environment ${environment} has no stack. Did you mean "${prefix}${nearest}"?`] : [];
}
