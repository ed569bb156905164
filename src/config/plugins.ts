/** Loads the providers that a config's `plugins` name. Importing a module runs its code. */
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { listOf, type Config } from "../core/config.js";
import { messageOf, UnwindError } from "../core/errors.js";
import { PHASES } from "../core/provider/phases.js";
import type { Provider } from "../core/provider/provider.js";
import type { ProviderV1 } from "../core/provider/v1.js";

export const loadPlugins = ({ plugins }: Config, baseDir: string): Promise<(Provider | ProviderV1)[]> =>
  Promise.all(listOf(plugins).map((specifier) => loadPlugin(specifier, baseDir)));

async function loadPlugin(specifier: string, baseDir: string): Promise<Provider | ProviderV1> {
  const fail = (cause: string, next: string): never => {
    throw new UnwindError({ code: "config", object: `plugin ${specifier}`, cause, next });
  };
  let path: string;
  try {
    path = createRequire(join(baseDir, "unwind.yaml")).resolve(specifier);
  } catch (error) {
    return fail(
      `it can't be found from ${baseDir}: ${messageOf(error).split("\n")[0]}`,
      "Start a path with ./ and give it from the config's folder, or install the package there.",
    );
  }
  const module = (await import(pathToFileURL(path).href).catch((error: unknown) =>
    fail(
      `it can't be loaded: ${messageOf(error)}`,
      "Fix the module. It must be JavaScript that this Node.js can import.",
    ),
  )) as { default?: { default?: unknown } };
  // TypeScript compiled to CommonJS puts its default export one level down.
  const provider = module.default?.default ?? module.default;
  const problem = problemWithProvider(provider);
  return problem ? fail(`its default export ${problem}`, "See docs/providers.md.") : (provider as Provider);
}

function problemWithProvider(value: unknown): string | undefined {
  const { apiVersion, name, inspect, phase, packages } = (value ?? {}) as Record<string, unknown>;
  if (typeof name !== "string" || typeof inspect !== "function")
    return "is no provider: it needs a `name` and an `inspect` function";
  if (apiVersion === undefined)
    return (phase ?? packages) === undefined ? undefined : "has `phase` or `packages`, but no `apiVersion: 2`";
  if (apiVersion !== 2) return `has apiVersion ${JSON.stringify(apiVersion)}, and this release knows version 2`;
  if (phase !== undefined && !PHASES.some((it) => it === phase))
    return `has an unknown phase; use one of: ${PHASES.join(", ")}`;
  return packages === undefined || Array.isArray(packages) ? undefined : "must give its `packages` as a list";
}
