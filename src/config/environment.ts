/** What a config means for one `--stack`. */
import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { parse as parseDotenv } from "dotenv";
import type { AccessConfig, Config, EnvironmentConfig } from "../core/config.js";
import { UnwindError } from "../core/errors.js";
import { foldOrganization, isGlob, matches, shortName } from "../core/state/stack-names.js";
import { readUserFile } from "./files.js";
import { withAbsolutePaths, type Variables } from "./path-variables.js";

export type { Variables };

export function checkStackName(stack: unknown): string {
  const name = typeof stack === "string" ? stack.trim() : "";
  if (/^(\w[\w.-]*\/)?\w[\w.-]{0,99}$/.test(name)) return name;
  throw new UnwindError({
    code: "usage",
    object: "--stack",
    cause: name ? `"${name}" is no stack name` : "no stack is named",
    next: "Give a name such as dev or acme/dev; the projects come from the config.",
  });
}

/** All entries that match apply: globs in their order, then the exact name. Any of them can protect it. */
export function settingsOf({ environments = {} }: Config, stack: string): EnvironmentConfig {
  // Where the organisation is left out on either side, it may be the same one; that is enough to protect.
  const loosely = (key: string): boolean =>
    stack.includes("/") && key.includes("/")
      ? matches(foldOrganization(key), foldOrganization(stack))
      : matches(shortName(key), shortName(stack));
  const candidates = Object.entries(environments).filter(([key]) => loosely(key));
  const rank = (key: string): number => (isGlob(key) ? 0 : 2) + (key.includes("/") ? 1 : 0);
  const found = candidates
    .filter(([key]) => stack.includes("/") || !key.includes("/"))
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([, settings]) => settings);
  const last = <K extends keyof EnvironmentConfig>(key: K): EnvironmentConfig[K] =>
    found.findLast((settings) => settings[key] !== undefined)?.[key];
  return {
    backend: last("backend"),
    envFile: last("envFile"),
    env: Object.fromEntries(found.flatMap(({ env }) => Object.entries(env ?? {}))),
    connect: last("connect"),
    ttl: last("ttl"),
    requireExisting: last("requireExisting"),
    hooks: last("hooks"),
    stacks: Object.fromEntries(found.flatMap(({ stacks }) => Object.entries(stacks ?? {}))),
    protect: candidates.some(([, { protect }]) => protect),
  };
}

/** A component's stack in this environment: a name or a glob, with an organisation if either names one. */
export function stackPattern(config: Config, stack: string, component: string): string {
  const { stacks = {} } = settingsOf(config, stack);
  const given = Object.hasOwn(stacks, component) ? stacks[component] : config.components[component]?.stack;
  const name = (given ?? "{stack}").replaceAll("{stack}", shortName(stack));
  return name.includes("/") ? name : stack.slice(0, stack.lastIndexOf("/") + 1) + name;
}

/** The protected environment, other than this one, that the component's stack of this name belongs to. */
export function protectorOf(config: Config, stack: string, component: string, name: string): string | undefined {
  return Object.entries(config.environments ?? {}).find(
    ([key, { protect }]) =>
      protect &&
      !matches(shortName(key), shortName(stack)) &&
      matches(shortName(stackPattern(config, key, component)), name),
  )?.[0];
}

/** Makes the path of a `file://` URL absolute, as Pulumi would from this folder. */
export function absoluteBackend(url: string, from: string): string {
  const [, path, query] = /^file:\/\/([^?]*)(.*)$/.exec(url) ?? [];
  return path === undefined || path.startsWith("~") ? url : `file://${resolve(from, path)}${query}`;
}

/** The variables that Pulumi, the probes and the hooks get: `base`, then `envFile`, then `env`, then `backend`. */
export async function variablesOf(settings: AccessConfig, baseDir: string, base: Variables): Promise<Variables> {
  const { envFile, env = {}, backend } = settings;
  const missing = "Create it, or remove that `envFile` from the config.";
  const fromFile = envFile ? parseDotenv(await readUserFile(resolve(baseDir, envFile), envFile, missing)) : {};
  const own: Variables = { ...fromFile, ...withAbsolutePaths(env, [baseDir]) };
  const url = backend ?? own.PULUMI_BACKEND_URL;
  return { ...base, ...own, ...(url && { PULUMI_BACKEND_URL: absoluteBackend(url, baseDir) }) };
}

/** A component's variables, given its environment's. It is the same object where the component adds nothing. */
export async function componentVariables(
  component: AccessConfig,
  baseDir: string,
  base: Variables,
): Promise<Variables> {
  if (!(component.backend ?? component.envFile ?? component.env)) return base;
  const own = await variablesOf(component, baseDir, {});
  // Pulumi prefers a passphrase to a passphrase file, so the environment's would hide the component's own.
  return { ...base, ...(own.PULUMI_CONFIG_PASSPHRASE_FILE && { PULUMI_CONFIG_PASSPHRASE: undefined }), ...own };
}

export interface RunVariables {
  readonly env: Variables;
  /** Only for the components that have settings of their own. */
  readonly components: ReadonlyMap<string, Variables>;
}

export async function readVariables(config: Config, settings: AccessConfig, base: Variables): Promise<RunVariables> {
  const baseDir = resolve(config.baseDir ?? "");
  const env = await variablesOf(settings, baseDir, base);
  const components = new Map<string, Variables>();
  for (const [name, component] of Object.entries(config.components)) {
    const own = await componentVariables(component, baseDir, env);
    if (own !== env) components.set(name, own);
  }
  return { env, components };
}

/** Tells sets of variables apart in a cache's keys, without holding their values. */
export const fingerprintOf = (env: Variables): string =>
  createHash("sha256").update(JSON.stringify(env)).digest("base64");
