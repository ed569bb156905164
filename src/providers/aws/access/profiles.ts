/** The shared config and credentials files. */
import { readFile } from "node:fs/promises";
import { resolvePath, type Settings } from "./settings.js";

export type Section = Readonly<Record<string, string | undefined>>;

export interface Profiles {
  /** Profiles by name, and `services.NAME` sections. */
  readonly sections: ReadonlyMap<string, Section>;
  /** The profile that the provider would use. */
  readonly name: string;
  readonly current: Section;
  readonly configFiles: readonly string[];
}

export async function readProfiles(settings: Settings): Promise<Profiles> {
  const { env } = settings;
  const filesOf = (listed: readonly string[], fallback: string): string[] =>
    (listed.length > 0 ? listed : [fallback]).map((path) => resolvePath(settings, path));
  const configFiles = filesOf(settings.sharedConfigFiles, env.AWS_CONFIG_FILE || "~/.aws/config");
  const keyFiles = filesOf(settings.sharedCredentialsFiles, env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials");

  // Later files win key by key, and credentials files win over config files.
  const sections = new Map<string, Section>();
  for (const [kind, paths] of [
    ["config", configFiles],
    ["credentials", keyFiles],
  ] as const) {
    for (const path of paths) {
      for (const [name, section] of parseSharedFile(await readFile(path, "utf8").catch(() => ""), kind)) {
        sections.set(name, { ...sections.get(name), ...section });
      }
    }
  }
  const name = settings.profile || env.AWS_PROFILE || env.AWS_DEFAULT_PROFILE || "default";
  return { sections, name, current: sections.get(name) ?? {}, configFiles };
}

/** A key that is indented below `parent =` is named `parent.key`. */
function parseSharedFile(text: string, kind: "config" | "credentials"): [string, Section][] {
  const sections: [string, Section][] = [];
  let section: Record<string, string> = {};
  let parent: string | undefined;
  for (const line of text.replace(/^\uFEFF/, "").split(/\r?\n/)) {
    const header = /^\s*\[([^\]]*)\]\s*([#;].*)?$/.exec(line)?.[1];
    const [, indent, key, rest = ""] = /^(\s*)([^\s#;=:][^=:]*?)\s*[=:](.*)$/.exec(line) ?? [];
    if (header !== undefined) {
      [section, parent] = [{}, undefined];
      const name = kind === "config" ? configSectionName(header.trim()) : header.trim();
      if (name) sections.push([name, section]);
    } else if (key) {
      const value = unquote(rest.replace(/\s[#;].*/, "").trim());
      if (parent && indent) section[`${parent}.${key.toLowerCase()}`] = value;
      else if (value) [section[key.toLowerCase()], parent] = [value, undefined];
      else parent = key.toLowerCase();
    }
  }
  return sections;
}

/** A config file's sections are `[default]` and `[TYPE NAME]`. Any other is ignored. */
function configSectionName(header: string): string | undefined {
  const [, type, name] = /^(profile|services)\s+(.+)$/.exec(header) ?? [];
  if (!name) return header === "default" ? header : undefined;
  return type === "profile" ? unquote(name) : `${type}.${unquote(name)}`;
}

const unquote = (text: string): string => text.replace(/^"([^"]*)"$|^'([^']*)'$/, "$1$2");

export const regionOf = ({ region, env }: Settings, profiles: Profiles): string | undefined =>
  region || env.AWS_REGION || env.AWS_DEFAULT_REGION || profiles.current.region;

/** A switch that the environment may set as `AWS_NAME`, and a profile as `name`. */
export const isEnabled = ({ env }: Settings, profiles: Profiles, name: string): boolean =>
  (env[`AWS_${name.toUpperCase()}`] || profiles.current[name])?.trim().toLowerCase() === "true";
