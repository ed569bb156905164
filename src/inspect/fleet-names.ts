/** Which environments a fleet's names and globs stand for. */
import { checkStackName, componentVariables, settingsOf, stackPattern, variablesOf } from "../config/environment.js";
import type { CommonOptions } from "../config/options.js";
import { groupBy } from "../core/collections/groups.js";
import type { Config } from "../core/config.js";
import { UnwindError } from "../core/errors.js";
import { withoutPasswords } from "../core/state/secrets.js";
import { environmentsOf, isGlob, parseName, shortName } from "../core/state/stack-names.js";
import { naturalOrder, truncateList } from "../core/text.js";
import { Pulumi } from "../pulumi/pulumi.js";
import { missingBackend, projectOf } from "./locate-stacks.js";
import { unknownOrganization } from "./missing-stacks.js";

/** Stands for the environment's name in a component's pattern. */
const SLOT = "{stack}";

export interface Matches {
  readonly names: readonly string[];
  /** Where names without an organisation were looked for. */
  readonly organization: string | undefined;
  /** What to tell the user if there are none. */
  readonly warning: string;
}

/** The environments that have a stack of some component, within one organisation. */
export async function matchEnvironments(
  glob: string,
  config: Config,
  { env: given, signal = new AbortController().signal }: Pick<CommonOptions, "env" | "signal">,
): Promise<Matches> {
  checkStackName(glob.replace(/[*?](?=[^/]*$)/g, "x"));
  const baseDir = config.baseDir ?? process.cwd();
  const settings = settingsOf(config, glob);
  const env = await variablesOf(settings, baseDir, given ?? process.env);
  const pulumi = new Pulumi({ env, grace: 0, redact: withoutPasswords });
  const prefix = glob.slice(0, glob.lastIndexOf("/") + 1);
  const finding = Object.entries(config.components).map(async ([name, component]) => {
    const project = await projectOf(name, component, baseDir);
    const backend = await pulumi.backendOf(project, signal, await componentVariables(component, baseDir, env));
    const missing = missingBackend(backend, settings, component);
    if (missing) throw new UnwindError(missing);
    const pattern = settings.stacks?.[name] ?? component.stack ?? SLOT;
    const home = { organization: backend.organization, project: project.name };
    const wanted = backend.spelled(parseName(pattern.includes("/") ? pattern : prefix + pattern, home));
    const visible = (await pulumi.list(backend, signal)).filter((it) => it.name.organization === wanted.organization);
    const [unknown] = visible.length === 0 ? unknownOrganization(backend, wanted.organization) : [];
    if (unknown) throw new UnwindError(unknown);
    const stacks = visible.filter(({ name }) => name.project === wanted.project).map(({ name }) => name.stack);
    return { backend, wanted, stacks };
  });
  const components = await Promise.all(finding).finally(() => pulumi.close());
  const byProject = groupBy(
    components,
    ({ backend, wanted }) => `${backend.url} ${wanted.organization}/${wanted.project}`,
  );
  const matching = (pattern: string): string[] => {
    const found = byProject.flatMap((group) =>
      environmentsOf(
        group[0].stacks,
        group.map(({ wanted }) => wanted.stack),
        pattern,
      ),
    );
    return [...new Set(found)].map((name) => prefix + name).sort(naturalOrder);
  };
  const backends = [...new Set(components.map(({ backend }) => backend.shown))].join(", ");
  const others = truncateList(matching("*"), 5);
  return {
    names: matching(shortName(glob)),
    organization: components[0]?.backend.organization,
    warning: `${glob} matches no environment in ${backends}${others && `, which has ${others}`}`,
  };
}

/** Each environment once, in natural order. Of `pr-1` and `acme/pr-1`, the latter stays, as more settings apply to it. */
export function joinMatches(all: readonly Pick<Matches, "names" | "organization">[]): string[] {
  const qualified = new Set(all.flatMap(({ names }) => names.map((name) => name.toLowerCase())));
  const distinct = all.flatMap(({ names, organization }) =>
    names.filter((name) => !qualified.has(`${organization}/${name}`.toLowerCase())),
  );
  return [...new Set(distinct)].sort(naturalOrder);
}

/** The function returned says why a component's stack must stay when its environment goes, if others use it too. */
export function sharedStacks(
  config: Config,
  fleet: readonly string[],
): (environment: string, component: string) => string | undefined {
  const named = Object.keys(config.environments ?? {}).filter((name) => !isGlob(name));
  const users = new Map<string, Set<string>>();
  const keyOf = (environment: string, component: string): string => {
    const { dir, project } = config.components[component] ?? {};
    return `${dir ?? project ?? component} ${shortName(stackPattern(config, environment, component))}`;
  };
  for (const environment of [...fleet, ...named]) {
    for (const component of Object.keys(config.components)) {
      const key = keyOf(environment, component);
      users.set(key, (users.get(key) ?? new Set()).add(shortName(environment)));
    }
  }
  return (environment, component) => {
    const other = [...(users.get(keyOf(environment, component)) ?? [])].find((it) => it !== shortName(environment));
    if (other) return `shared with ${other}`;
    const own = config.environments?.[environment]?.stacks?.[component];
    const pattern = settingsOf(config, environment).stacks?.[component] ?? config.components[component]?.stack ?? SLOT;
    return own === undefined && !pattern.includes(SLOT) ? "shared with other environments" : undefined;
  };
}
