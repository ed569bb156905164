/**
 * The folders of src/, each with the folders that it may import beside `core`. ESLint enforces it, and a test holds the
 * diagram in docs/architecture.md and the code's real imports against it.
 */
export const LAYERS = {
  cli: ["actions", "config", "controller", "formats", "kubernetes", "service", "system", "workspaces"],
  resource: ["actions", "config", "formats"],
  controller: ["kubernetes", "system"],
  service: ["kubernetes", "system", "workspaces"],
  actions: ["config", "inspect", "kubernetes", "pulumi", "run", "system"],
  run: ["config", "inspect", "providers", "pulumi", "system"],
  inspect: ["config", "providers", "pulumi", "system"],
  workspaces: ["kubernetes", "system"],
  providers: ["kubernetes", "system"],
  pulumi: ["config", "system"],
  kubernetes: ["system"],
  formats: [],
  config: [],
  system: [],
  core: [],
};
