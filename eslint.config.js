import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import ts from "typescript-eslint";

const entryPoints = ["cli", "controller", "service", "resource"];
const providers = ["aws", "keycloak", "kubernetes"];
const outside = { regex: "(^|/)(lab|stacks|test)/", message: "src never imports the lab, the stacks or the tests." };
const engine = { regex: "^@pulumi/", message: "Only src/pulumi calls the Automation API." };
const folders = (names) => ({
  regex: `^(\\.\\./)+(${names.join("|")})/`,
  message: "Imports point one way, towards core.",
});
const restrict = (files, ...patterns) => ({
  files: [files],
  rules: { "no-restricted-imports": ["error", { patterns: [outside, ...patterns] }] },
});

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
  restrict("src/core/**", engine, {
    regex: "^(\\.\\./|node:(fs|child_process|net|https?|os|process))",
    message: "core does no I/O and imports no other folder.",
  }),
  restrict("src/config/**", engine, folders(["actions", "pulumi", "providers", "kubernetes", ...entryPoints])),
  restrict("src/pulumi/**", folders(["actions", "providers", "kubernetes", ...entryPoints])),
  restrict("src/kubernetes/**", engine, folders(["actions", "pulumi", "providers", ...entryPoints])),
  ...providers.map((name) =>
    restrict(
      `src/providers/${name}/**`,
      engine,
      folders(["actions", "pulumi", ...entryPoints, ...providers.filter((other) => other !== name)]),
    ),
  ),
  restrict("src/actions/**", engine, folders(["workspaces", ...entryPoints])),
  restrict("src/workspaces/**", engine, folders(["actions", "pulumi", "providers", ...entryPoints])),
  ...entryPoints.map((name) =>
    restrict(`src/${name}/**`, {
      regex: `^(\\.\\./)+(${entryPoints.filter((other) => other !== name).join("|")})/(?!index\\.js$)`,
      message: "No entry point imports another's insides.",
    }),
  ),
);
