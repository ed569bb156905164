/** A Pulumi project's own file, `Pulumi.yaml`. It is read, never written. */
import { existsSync, statSync } from "node:fs";
import { dirname, extname, join, resolve } from "node:path";
import { parseDocument } from "yaml";
import { readUserFile } from "../config/files.js";
import { UnwindError } from "../core/errors.js";
import { textAt, valueAt } from "../core/state/properties.js";

/** A config key that the project declares without a default. */
export interface RequiredKey {
  readonly key: string;
  readonly type?: string;
  readonly secret: boolean;
}

export interface Project {
  readonly name: string;
  /** Absent for a project that is known by its state alone, or by an inline program. */
  readonly dir?: string;
  /** Where Pulumi starts the providers: the folder of the project's `main`, or the config's where it has no folder. */
  readonly workDir: string;
  readonly backend?: string;
  /** Where Pulumi looks for a stack's settings. */
  readonly settingsPath?: (stack: string) => string;
  readonly requiredConfig?: readonly RequiredKey[];
}

/** In the order in which Pulumi tries them. */
const EXTENSIONS = [".json", ".yaml", ".yml"];

export async function readProject(dir: string): Promise<Project> {
  const path = EXTENSIONS.map((extension) => join(dir, `Pulumi${extension}`)).find((it) => existsSync(it));
  const fail = (cause: string, next: string): never => {
    throw new UnwindError({ code: "config", object: path ?? dir, cause, next });
  };
  const checkDir =
    "Correct the component's `dir`. If the source is gone, `project: NAME` destroys from the state alone.";
  if (path === undefined) return fail("there is no Pulumi.yaml in this folder", checkDir);

  // Every scalar stays text, so that a project called 007 keeps its name.
  const document = parseDocument(await readUserFile(path, path, "Make it readable."), {
    schema: "failsafe",
    merge: true,
  });
  const [error] = document.errors;
  if (error) fail(error.message.split("\n")[0]?.replace(/:$/, "") ?? "", "Fix the file; Pulumi can't read it either.");
  const project: unknown = document.toJS();
  // `config` was once the name of `stackConfigDir`, and Pulumi still takes it so where it is text.
  const settingsDir = textAt(project, "stackConfigDir") ?? textAt(project, "config") ?? "";
  const main = resolve(dir, textAt(project, "main") ?? "");
  return {
    name: textAt(project, "name") ?? fail("it has no `name`", checkDir),
    dir,
    workDir: statSync(main, { throwIfNoEntry: false })?.isDirectory() ? main : dirname(main),
    backend: textAt(project, "backend", "url"),
    settingsPath: (stack) => join(dir, settingsDir, `Pulumi.${stack}${extname(path)}`),
    requiredConfig: requiredKeys(valueAt(project, "config")),
  };
}

function requiredKeys(config: unknown): RequiredKey[] {
  const isMap = (value: unknown): value is object =>
    typeof value === "object" && value !== null && !Array.isArray(value);
  return Object.entries(isMap(config) ? config : {})
    .filter(([, declared]) => isMap(declared) && !("default" in declared) && !("value" in declared))
    .map(([key, declared]) => ({
      key,
      type: textAt(declared, "type"),
      secret: textAt(declared, "secret")?.toLowerCase() === "true",
    }));
}
