/** The references in the docs, as Markdown. */
import type { z } from "zod";
import { commands } from "../src/cli/commands.js";
import { componentSchema, configSchema, environmentSchema, hooksSchema, tunnelSchema } from "../src/config/schema.js";
import { codes as controller } from "../src/controller/codes.js";
import { codes as core } from "../src/core/codes.js";
import { codes as preserve } from "../src/core/plan/codes.js";
import { codes as holds } from "../src/core/fleet/codes.js";
import { codes as aws } from "../src/providers/aws/codes.js";
import { codes as keycloak } from "../src/providers/keycloak/codes.js";
import { codes as kubernetes } from "../src/providers/kubernetes/codes.js";
import { codes as anyProvider } from "../src/providers/shared/codes.js";
import { codes as pulumiCloud } from "../src/pulumi/cloud/codes.js";
import { codes as service } from "../src/service/codes.js";
import { codes as workspaces } from "../src/workspaces/codes.js";

export const CATALOGUES = {
  General: core,
  "Pulumi Cloud": pulumiCloud,
  "Keeping data": preserve,
  Holds: holds,
  "Any provider": anyProvider,
  Kubernetes: kubernetes,
  Keycloak: keycloak,
  AWS: aws,
  Controller: controller,
  Workspaces: workspaces,
  "The service": service,
};

const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => "---"), ...rows]
    .map((row) => `| ${row.map((it) => it.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

export function commandsReference(): string {
  const [destroy] = commands;
  const sections = commands.flatMap((it) => {
    const all = Object.entries(it.flags);
    const shared = it === destroy ? [] : all.filter(([name, flag]) => destroy?.flags[name] === flag);
    const rows = all
      .filter((entry) => !shared.includes(entry))
      .map(([name, { alias, describe = "", choices }]) => [
        [name, alias ?? []]
          .flat()
          .map((word) => `\`${word.length > 1 ? "--" : "-"}${word}\``)
          .join(", "),
        choices ? `${describe}: ${choices.join(", ")}` : describe,
      ]);
    return [
      `### unwind ${String(it.command)}`.replace("<", "\\<"),
      `${String(it.describe)}.`,
      ["```sh", ...it.examples.map(([line, says]) => `${line}  # ${says}`), "```"].join("\n"),
      rows.length > 0 && table(["Flag", "Meaning (default)"], rows),
      shared.length > 0 && `As for \`destroy\`: ${shared.map(([name]) => `\`--${name}\``).join(", ")}.`,
    ];
  });
  return sections.filter(Boolean).join("\n\n");
}

export function configReference(): string {
  const schemas = {
    "The file": configSchema,
    "A component": componentSchema,
    "An environment": environmentSchema,
    "`hooks`": hooksSchema,
    "`connect`": tunnelSchema,
  };
  const rowsOf = (shape: Record<string, z.ZodType>): string[][] =>
    Object.entries(shape).flatMap(([key, { description }]) => (description ? [[`\`${key}\``, description]] : []));
  return Object.entries(schemas)
    .map(([title, { shape }]) => `### ${title}\n\n${table(["Key", "Meaning"], rowsOf(shape))}`)
    .join("\n\n");
}

export const codesReference = (): string =>
  Object.entries(CATALOGUES)
    .flatMap(([title, codes]) => [
      `## ${title}`,
      ...Object.entries(codes).map(([code, { means, remedy }]) => `### ${code}\n\n${means} ${remedy}`),
    ])
    .join("\n\n");
