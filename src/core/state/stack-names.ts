import picomatch from "picomatch";

/** The one organisation of every backend but Pulumi Cloud. */
export const DIY_ORGANIZATION = "organization";

export interface StackName {
  readonly organization: string;
  readonly project: string;
  readonly stack: string;
}

export const fullName = ({ organization, project, stack }: StackName): string => `${organization}/${project}/${stack}`;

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

export const matches = (pattern: string, name: string): boolean =>
  isGlob(pattern) ? picomatch.isMatch(name, pattern, { dot: true }) : pattern === name;
