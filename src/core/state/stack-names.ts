import picomatch from "picomatch";

/** The one organisation of every backend but Pulumi Cloud. */
export const DIY_ORGANIZATION = "organization";

export interface StackName {
  readonly organization: string;
  readonly project: string;
  readonly stack: string;
}

export const fullName = ({ organization, project, stack }: StackName): string => `${organization}/${project}/${stack}`;

/** Pulumi Cloud takes an organisation's name in any letter case. This gives `acme/dev` for `ACME/dev`, to compare names by. */
export const foldOrganization = (name: string): string => name.replace(/^[^/]*\//, (it) => it.toLowerCase());

/** Reads `stack`, `org/stack` or `org/project/stack` as Pulumi does, taking what is missing from `home`. */
export function parseName(text: string, home: Omit<StackName, "stack">): StackName {
  const parts = text.split("/");
  const stack = parts.pop() ?? "";
  const [organization = home.organization, project = home.project] = parts;
  return { organization, project, stack };
}

/** `dev` for both `dev` and `acme/dev`. */
export const shortName = (name: string): string => name.slice(name.lastIndexOf("/") + 1);

export const isGlob = (pattern: string): boolean => /[*?]/.test(pattern);

/** The environment, matching `glob`, for which a component's `pattern` gives this stack, if there is one. */
export function environmentIn(pattern: string, glob: string, stack: string): string | undefined {
  const source = (text: string): string =>
    text.replace(/[.?]|\*+/g, (it) => (it === "." ? "\\." : it === "?" ? "." : ".*?"));
  const [head = "", ...tail] = pattern.split("{stack}").map(source);
  return tail.length > 0 ? new RegExp(`^${head}(${source(glob)})${tail.join("\\1")}$`).exec(stack)?.[1] : undefined;
}

/**
 * The environments, matching `glob`, that these stacks of one project belong to. Where several patterns fit a stack, the
 * one that explains most of its name wins: beside `{stack}-eu`, the stack `pr-1-eu` is `pr-1`'s, and no environment itself.
 */
export function environmentsOf(stacks: readonly string[], patterns: readonly string[], glob: string): string[] {
  const shortest = (stack: string): string[] =>
    patterns
      .flatMap((pattern) => environmentIn(pattern, glob, stack) ?? [])
      .sort((a, b) => a.length - b.length)
      .slice(0, 1);
  return [...new Set(stacks.flatMap(shortest))];
}

export const matches = (pattern: string, name: string): boolean =>
  isGlob(pattern) ? picomatch.isMatch(name, pattern, { dot: true }) : pattern === name;
