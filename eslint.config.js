import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";
import { LAYERS } from "./scripts/layers.js";

const ENTRY_POINTS = ["cli", "controller", "service", "resource"];
const PROVIDERS = ["aws", "keycloak", "kubernetes", "generic"];

const importOf = (names, message, rest = "") => ({ regex: `^(\\.\\./)+(${names.join("|")})/${rest}`, message });

/** `files` are in this folder of src/, and may break none of its rules, nor these further ones. */
function layer(folder, files = `src/${folder}/**`, ...further) {
  const forbidden = Object.keys(LAYERS).filter((it) => ![folder, "core", ...LAYERS[folder]].includes(it));
  const patterns = [
    { regex: "(^|/)(lab|stacks|test)/", message: "src never imports the lab, the stacks or the tests." },
    importOf(forbidden, "Imports point one way, towards core: see scripts/layers.js."),
    importOf(
      ENTRY_POINTS.filter((it) => it !== folder),
      "No entry point imports another's insides.",
      "(?!index\\.js$)",
    ),
    ...(["pulumi", "resource"].includes(folder)
      ? []
      : [{ regex: "^@pulumi/", message: "Only src/pulumi calls Pulumi." }]),
    ...(folder === "core"
      ? [{ regex: "^node:(fs|child_process|net|https?|os|process)", message: "core does no I/O." }]
      : []),
    ...further,
  ];
  return { files: [files], rules: { "no-restricted-imports": ["error", { patterns }] } };
}

/** `kubernetes` is both a provider and a folder of src/, so the number of steps up tells them apart. */
const provider = (name) =>
  ["*", "*/*"].map((below, depth) =>
    layer("providers", `src/providers/${name}/${below}.ts`, {
      regex: `^(\\.\\./){${depth + 1}}(${PROVIDERS.filter((it) => it !== name).join("|")})/`,
      message: "No provider imports another.",
    }),
  );

export default defineConfig(
  { ignores: ["dist", "api", "test/fixtures", ".lab", "**/node_modules"] },
  js.configs.recommended,
  ts.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["test/**"], languageOptions: { globals: globals.mocha } },
  {
    files: ["{src,lab,scripts,bench}/**/*.ts"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }] },
  },
  ...Object.keys(LAYERS).map((folder) => layer(folder)),
  ...PROVIDERS.flatMap(provider),
);
