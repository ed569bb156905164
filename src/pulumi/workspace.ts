/**
 * Where Pulumi runs for one stack, and on which settings. It runs as it would for the user: in the project's folder, on
 * the stack's own settings file. There are three exceptions:
 *
 * - A component without a folder gets a scratch project.
 * - Where Pulumi would write to the settings file, because that is missing or names no secrets provider, it gets a
 *   byte-for-byte copy to write to. Not so where the settings may live in ESC, as a copy would replace them.
 * - Where the stack's own settings can't serve a destroy, it gets placeholders: see `usePlaceholders`.
 */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Variables } from "../config/environment.js";
import { withAbsolutePaths } from "../config/path-variables.js";
import type { State } from "../core/state/state.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import type { Backend } from "./backend.js";
import type { Call } from "./cli.js";
import type { Project } from "./project.js";
import { namesSecretsProvider, readSettings, type Settings } from "./settings.js";

type RunOptions = Pick<Call, "signal" | "input" | "writes"> & {
  /** For commands that would change the project's files or its selected stack. */
  readonly inScratch?: boolean;
};

const PLACEHOLDERS: Readonly<Record<string, unknown>> = { integer: 0, boolean: false, array: [], object: {} };

export class Workspace {
  /** The variables that Pulumi and its providers get. */
  readonly env: Variables;
  /** The secrets provider of the state as last read. */
  secretsProvider: State["secrets_providers"];
  #scratch: Promise<string> | undefined;
  #placeholders: string | undefined;

  /** `scratchRoot` gives a private folder that is removed when the run ends. */
  constructor(
    readonly backend: Backend,
    readonly project: Project,
    readonly name: StackName,
    private readonly scratchRoot: () => Promise<string>,
  ) {
    this.env = {
      ...withAbsolutePaths(backend.cli.options.env, [project.dir ?? process.cwd(), project.workDir, process.cwd()]),
      PULUMI_BACKEND_URL: backend.env.PULUMI_BACKEND_URL,
      // Without this, an `up` on settings that name no secrets provider would seal the stack anew with the default one.
      PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER: "true",
    };
  }

  /** The stack's name as `--stack` takes it. Self-managed backends in the legacy layout know only the short one. */
  get stackFlag(): string {
    return this.backend.isCloud ? fullName(this.name) : this.name.stack;
  }

  /** Read anew each time, since a hook may have written them. */
  settings(): Promise<Settings | undefined> {
    return readSettings(this.project, this.name.stack);
  }

  /** Whether Pulumi opens an ESC environment for this stack. Without a settings file, only Pulumi Cloud knows. */
  async usesEsc(signal: AbortSignal): Promise<boolean> {
    const own = await this.settings();
    if (own || !this.backend.isCloud) return own?.environment !== undefined;
    const imports = await this.run(["config", "env", "ls", "--json"], { signal }).catch(() => "[]");
    return imports.includes('"');
  }

  /** An empty project of the same name, in which Pulumi may write what it likes. Its providers start in `workDir`. */
  #scratchProject(): Promise<string> {
    return (this.#scratch ??= (async () => {
      const folder = await mkdtemp(join(await this.scratchRoot(), "stack-"));
      const project = { name: this.project.name, runtime: "nodejs", main: this.project.workDir };
      await writeFile(join(folder, "Pulumi.yaml"), JSON.stringify(project));
      return folder;
    })());
  }

  /** Writes a private file with this name, and resolves to its path. */
  async scratchFile(name: string, content: string | Buffer): Promise<string> {
    const path = join(await this.#scratchProject(), name);
    await writeFile(path, content, { mode: 0o600 });
    return path;
  }

  async call({ inScratch, ...options }: RunOptions): Promise<Call> {
    const cwd = (!inScratch && this.project.dir) || (await this.#scratchProject());
    return { ...options, cwd, object: fullName(this.name), env: this.env };
  }

  /** Runs a short command on this stack. Resolves to what it printed, or throws a `PulumiFailure`. */
  async run(args: readonly string[], options: RunOptions): Promise<string> {
    return this.backend.cli.run([...args, "--stack", this.stackFlag], await this.call(options));
  }

  /** Calls `operation` with the file for `--config-file`, or with undefined where Pulumi is to find the settings. */
  async withSettings<T>(operation: (configFile: string | undefined) => Promise<T>): Promise<T> {
    const path = this.project.settingsPath?.(this.name.stack);
    if (this.#placeholders !== undefined || path === undefined) return operation(this.#placeholders);
    const own = await this.settings();
    if (own && namesSecretsProvider(own)) return operation(undefined);
    if (this.backend.isCloud) {
      // Pulumi Cloud's own secrets provider needs no line in the file.
      if ((this.secretsProvider?.type ?? "service") === "service" && !own?.secretsProvider) return operation(undefined);
      if (!own) return operation(undefined).finally(() => rm(path, { force: true }));
    }
    return operation(await this.scratchFile(`settings${extname(path)}`, own?.bytes ?? "{}"));
  }

  /**
   * Before 3.249, Pulumi refuses to destroy where the settings lack a value that the project requires. But providers get
   * their settings from the state, so a destroy that runs no program reads none of those values. From now on, this gives
   * Pulumi the stack's ESC environments, and a placeholder for each required key.
   */
  async usePlaceholders(signal: AbortSignal): Promise<void> {
    const { name, requiredConfig = [] } = this.project;
    const config = requiredConfig.map(({ key, type = "" }): [string, unknown] => [
      key.includes(":") ? key : `${name}:${key}`,
      PLACEHOLDERS[type] ?? "unused",
    ]);
    const settings = { environment: (await this.settings())?.environment, config: Object.fromEntries(config) };
    const path = await this.scratchFile("placeholders.yaml", JSON.stringify(settings));
    for (const { key, type = "" } of requiredConfig.filter(({ secret }) => secret)) {
      const input = JSON.stringify(PLACEHOLDERS[type]) ?? "unused";
      await this.run(["config", "set", "--secret", key, "--config-file", path], { signal, input });
    }
    this.#placeholders = path;
  }
}
