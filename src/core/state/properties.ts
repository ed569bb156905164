/** Reads what a state records of a resource. A secret that is still sealed reads as missing. */
import type { Properties, Resource } from "./state.js";

export const valueAt = (value: unknown, ...path: string[]): unknown =>
  path.reduce((inner, key) => (inner as Properties | null | undefined)?.[key], value);

/** Undefined for empty text too. */
export function textAt(value: unknown, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === "string" && found !== "" ? found : undefined;
}

/** A property as last recorded. Outputs come first, since they hold the provider's defaults too. */
export const propertyOf = (resource: Resource, name: string): unknown =>
  resource.outputs?.[name] ?? resource.inputs?.[name];

export const textOf = (resource: Resource, name: string): string | undefined => textAt(propertyOf(resource, name));

/** A nested block, which the Terraform bridge saves as an object or as a list of one. */
export const blockOf = (resource: Resource, name: string): Properties =>
  ([propertyOf(resource, name)].flat()[0] ?? {}) as Properties;

/** The variables that a provider resource's process gets. Its `envVarMappings` option gives some of them another name. */
export function providerEnv<T extends Readonly<Record<string, string | undefined>>>(
  provider: Pick<Resource, "inputs">,
  env: T,
): T {
  const mappings = Object.entries(valueAt(provider.inputs, "__internal", "envVarMappings") ?? {});
  const mapped = mappings.filter(([from]) => env[from]).map(([from, to]) => [String(to), env[from]] as const);
  return { ...env, ...Object.fromEntries(mapped) };
}
