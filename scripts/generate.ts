// Usage: generate.ts [--check]
// Writes what follows from the source: the JSON Schemas, the CRD, the API's snapshot and the references in the docs.
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { generateDtsBundle } from "dts-bundle-generator";
import { format, resolveConfig } from "prettier";
import { createGenerator } from "ts-json-schema-generator";
import { z } from "zod";
import { configSchema } from "../src/config/schema.js";
import { crdYaml, policyReference } from "./crd.js";
import { codesReference, commandsReference, configReference } from "./references.js";

const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
const read = (path: string): Promise<string> => readFile(path, "utf8").catch(() => "");

function configJsonSchema(): unknown {
  const schema = z.toJSONSchema(configSchema, {
    target: "draft-7",
    unrepresentable: "any",
    // Functions and `baseDir` are for the library; a file has none.
    override({ jsonSchema }) {
      delete jsonSchema.properties?.program;
      delete jsonSchema.properties?.baseDir;
      jsonSchema.anyOf &&= jsonSchema.anyOf.filter((option) => Object.keys(option).length > 0);
    },
  });
  return { title: "unwind.yaml", ...schema, patternProperties: { "^x-": {} } };
}

/** Fills the part of a page between its two `generated` comments. */
async function page(path: string, text: string): Promise<[string, string]> {
  const filled = (await read(path)).replace(
    /(?<=<!-- generated -->\n)[^]*(?=<!-- \/generated -->)/,
    () => `\n${text}\n\n`,
  );
  return [path, await format(filled, { ...(await resolveConfig(path)), filepath: path })];
}

const reports = createGenerator({ path: "dist/actions/fleet.d.ts", skipTypeCheck: true, additionalProperties: true });
const [library = "", provider = "", resource = "", workspaces = ""] = generateDtsBundle(
  ["dist/index.d.ts", "dist/provider.d.ts", "dist/resource/index.d.ts", "dist/workspaces/index.d.ts"].map(
    (filePath) => ({
      filePath,
      output: { noBanner: true, exportReferencedTypes: false },
    }),
  ),
  { preferredConfigPath: "tsconfig.json" },
);
const files: [string, string][] = [
  ["schema/config.schema.json", json(configJsonSchema())],
  ["schema/report.schema.json", json(reports.createSchema("Report"))],
  ["schema/fleet-report.schema.json", json(reports.createSchema("FleetReport"))],
  ["deploy/chart/crds/teardownpolicies.yaml", crdYaml()],
  ["api/index.d.ts", library],
  ["api/provider.d.ts", provider],
  ["api/resource.d.ts", resource],
  ["api/workspaces.d.ts", workspaces],
  await page("docs/commands.md", commandsReference()),
  await page("docs/controller.md", policyReference()),
  await page("docs/config.md", configReference()),
  await page("docs/troubleshooting.md", codesReference()),
];

for (const [path, text] of files) {
  if ((await read(path)) === text) continue;
  if (process.argv.includes("--check")) {
    console.error(`${path} is out of date. Run \`npm run generate\`, and check that no released API breaks.`);
    process.exitCode = 1;
  } else {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, text);
  }
}
