/** Makes components of the projects found in a repository and the stacks that their states reference. */
import type { ComponentConfig } from "../config.js";
import type { StackName } from "../state/stack-names.js";

export interface DiscoveredComponent {
  readonly name: string;
  readonly config: ComponentConfig;
  /** What the user must decide, since state doesn't. */
  readonly notes: readonly string[];
  /** It exposes the address of this one's service, but nobody has confirmed that as `hostedBy`. */
  readonly likelyHost?: string;
}

/**
 * Which of a folder's stacks belong to the environment, judged by the names of their settings files. `orders.dev` does.
 * `dev-alice` may be another environment, so it counts only as the one thing that tells apart projects of one name.
 */
export function stacksOfEnvironment(stacks: readonly string[], environment: string, sharesName: boolean): string[] {
  const certain = stacks.filter((stack) => stack === environment || stack.endsWith(`.${environment}`));
  const likely = stacks.filter((stack) => patternOf(stack, environment) !== stack);
  if (!sharesName) return [...new Set([environment, ...certain])];
  return certain.length > 0 || likely.length > 1 ? certain : likely;
}

/** In the environment `dev`, `operations.dev` gives `operations.{stack}`. Only a whole word counts, so `devops` stays. */
export function patternOf(stack: string, environment: string): string {
  const word = new RegExp(`(?<=^|[._-])${environment.replaceAll(".", "\\.")}(?=$|[._-])`, "g");
  return stack.replace(word, "{stack}");
}

/** `dir` is undefined for a project that has no one folder here. `taken` gains the name that is chosen. */
export function componentFor(
  name: StackName,
  dir: string | undefined,
  home: StackName,
  taken: Set<string>,
): DiscoveredComponent {
  const pattern = patternOf(name.stack, home.stack);
  const stack = name.organization === home.organization ? pattern : `${name.organization}/${pattern}`;
  const preferred = [name.project, pattern.replaceAll("{stack}", "")]
    .join("-")
    .replace(/[._-]+$|^[._-]+|(?<=-)[._-]+/g, "");
  let chosen = preferred || "project";
  for (let number = 2; taken.has(chosen); number++) chosen = `${preferred}-${number}`;
  taken.add(chosen);

  let note: string | undefined;
  if (dir === undefined) note = "Referenced, but it has no one folder here, so it is kept.";
  else if (!pattern.includes("{stack}") || stack !== pattern)
    note = "Other environments may use this stack, so it is kept.";
  const config = {
    ...(dir === undefined ? { project: name.project } : { dir }),
    ...(stack !== "{stack}" && { stack }),
    ...(note && { keep: true }),
  };
  return { name: chosen, config, notes: note ? [note] : [] };
}
