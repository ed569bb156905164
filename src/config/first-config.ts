/** The text of the config that `init` writes. */
import { Document, type YAMLMap } from "yaml";
import type { DiscoveredComponent } from "../core/plan/discovered-components.js";
import type { Edge } from "../core/plan/edges.js";

export interface FirstConfig {
  /** In the order of a deploy. */
  readonly components: readonly DiscoveredComponent[];
  readonly edges: readonly Edge[];
  readonly notes: readonly string[];
  /** The path of the JSON schema, for editors. */
  readonly schema: string;
  /** The environment that gets `requireExisting`, if any. */
  readonly requireExisting?: string;
}

const comment = (lines: readonly string[]): string => lines.map((line) => ` ${line.replace(/\s+/g, " ")}`).join("\n");

export function renderConfig({ components, edges, notes, schema, requireExisting }: FirstConfig): string {
  const document = new Document({ version: 1, components: {} });
  document.commentBefore = comment([
    `yaml-language-server: $schema=${schema}`,
    "Components are deployed from the top down, and destroyed from the bottom up. Check with `unwind plan`.",
    ...notes.map((note) => `TODO: ${note}`),
  ]);
  const all = document.get("components") as YAMLMap;
  all.flow = false;
  for (const { name, config, notes, likelyHost } of components) {
    const key = document.createNode(name);
    const sources = edges.filter(({ from }) => from === name).map(({ to, source }) => `On ${to}: ${source}.`);
    key.commentBefore = comment([...sources, ...notes.map((note) => `TODO: ${note}`)]);
    const value = document.createNode(config);
    if (likelyHost)
      value.comment = comment([`hostedBy: ${JSON.stringify(likelyHost).replace(/^"([a-z][\w.-]*)"$/i, "$1")}`]);
    all.add(document.createPair(key, value));
  }
  const protect = "prod: { protect: true } # a destroy then needs --force environment";
  if (requireExisting === undefined) return `${document.toString()}\n# environments:\n#   ${protect}\n`;

  const key = document.createNode("environments");
  key.spaceBefore = true;
  key.commentBefore =
    " Pulumi Cloud hides a stack from a token that may not see it, so a missing stack stops a destroy.";
  document.add(document.createPair(key, { [requireExisting]: { requireExisting: true } }));
  return `${document.toString()}  # ${protect}\n`;
}
