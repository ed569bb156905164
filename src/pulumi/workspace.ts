/**
 * Where Pulumi runs for one stack, and on which settings. It runs as it would for the user: in the project's folder, on
 * the stack's own settings file. There are five exceptions:
 *
 * - A component without a folder gets a scratch project.
 * - Where Pulumi would write to the settings file, because that is missing or names no secrets provider, it gets a
 *   byte-for-byte copy to write to. Not so where the settings may live in ESC, as a copy would replace them.
 * - On Pulumi Cloud, a destroy without the stack's own settings gets the recorded ones: see `useRecordedSettings`.
 * - Elsewhere, one that runs the program gets its default providers' settings: see provider-settings.ts.
 * - Where the stack's own settings can't serve a destroy, it gets placeholders: see `usePlaceholders`.
 */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import type { Variables } from "../config/environment.js";
import { withAbsolutePaths } from "../config/path-variables.js";
import { memo } from "../core/collections/memo.js";
import type { State } from "../core/state/state.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import type { Backend } from "./backend.js";
import type { Call } from "./cli.js";
import { openEnvironment } from "./cloud/esc.js";
import {
  readRecordedSettings,
  restoreRuntimeTag,
  settingsText,
  type RecordedSettings,
} from "./cloud/recorded-settings.js";
import { readRecord, type RecordedConfig, type StackRecord } from "./cloud/stack-record.js";
import { NO_SIGNUP } from "./login.js";
import type { Project } from "./project.js";
import { namesSecretsProvider, readSettings, type Settings } from "./settings.js";

type RunOptions = Pick<Call, "signal" | "input" | "writes" | "onLine"> & {
  /** For commands that would change the project's files or its selected stack. */
  readonly inScratch?: boolean;
};

const SCRATCH_RUNTIME = "nodejs";
const PLACEHOLDERS: Readonly<Record<string, unknown>> = { integer: 0, boolean: false, array: [], object: {} };

export class Workspace {
  /** The variables that Pulumi gets. */
  readonly env: Variables;
  /** Those that its providers get: after `openEsc`, with the stack's ESC environment laid over them. */
  providerEnv: Variables;
  /** A destroy of the whole stack has succeeded in this run. */
  isDestroyed = false;
  /** The secrets provider of the state as last read. */
  secretsProvider: State["secrets_providers"];
  /** The path of a file that serves for as long as the stack has no settings of its own. */
  providerSettings: string | undefined;
  #scratch: Promise<string> | undefined;
  #placeholders: string | undefined;
  #recorded: Promise<RecordedSettings | undefined> | undefined;
  readonly #once = memo();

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
      ...(backend.isCloud && NO_SIGNUP),
    };
    this.providerEnv = this.env;
  }

  /** The stack's name as `--stack` takes it. Self-managed backends in the legacy layout know only the short one. */
  get stackFlag(): string {
    return this.backend.isCloud ? fullName(this.name) : this.name.stack;
  }

  /** Read anew each time, since a hook may have written them. */
  settings(): Promise<Settings | undefined> {
    return readSettings(this.project, this.name.stack);
  }

  /** What Pulumi Cloud records of the stack, as first read. Undefined on other backends. */
  record(signal: AbortSignal): Promise<StackRecord | undefined> {
    const { api } = this.backend;
    return this.#once("record", async () => api && readRecord(api, this.name, signal));
  }

  /**
   * Opens the stack's ESC environment, if it has one, and puts its variables and files into `providerEnv`. Resolves to
   * true where Pulumi may still give its providers variables that we lack. If the environment is broken, the preview says so.
   */
  async openEsc(signal: AbortSignal, conceal: (secret: string) => void): Promise<boolean> {
    const { api } = this.backend;
    const own = await this.settings();
    if (!api) return own?.environment !== undefined;
    try {
      const record = await this.record(signal);
      const definition = record?.config ? [record.config.environment] : own?.environment;
      if (definition === undefined) return Boolean(record?.managedEnvironment);
      const opened = await openEnvironment(api, this.name.organization, definition, signal);
      if (!opened) return true;
      opened.secrets.forEach(conceal);
      const files = Object.entries(opened.files).map(
        async ([name, content], index) => [name, await this.scratchFile(`esc-${index}`, content)] as const,
      );
      this.providerEnv = { ...this.env, ...opened.variables, ...Object.fromEntries(await Promise.all(files)) };
      return false;
    } catch {
      signal.throwIfAborted();
      if (own) return own.environment !== undefined;
      return (await this.run(["config", "env", "ls", "--json"], { signal }).catch(() => "[]")).includes('"');
    }
  }

  /** An empty project of the same name, in which Pulumi may write what it likes. Its providers start in `workDir`. */
  #scratchProject(): Promise<string> {
    return (this.#scratch ??= (async () => {
      const folder = await mkdtemp(join(await this.scratchRoot(), "stack-"));
      const project = { name: this.project.name, runtime: SCRATCH_RUNTIME, main: this.project.workDir };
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
    const { api } = this.backend;
    const { runtime = SCRATCH_RUNTIME, config = {} } = (await this.#recorded) ?? {};
    try {
      return await this.#withSettingsFile(operation, config);
    } finally {
      if (api && !this.project.dir && runtime !== SCRATCH_RUNTIME) await restoreRuntimeTag(api, this, runtime);
    }
  }

  async #withSettingsFile<T>(
    operation: (configFile: string | undefined) => Promise<T>,
    recorded: RecordedConfig,
  ): Promise<T> {
    if (this.#placeholders !== undefined) return operation(this.#placeholders);
    const own = await this.settings();
    if (!own && this.providerSettings) return operation(this.providerSettings);
    if (!own && Object.keys(recorded).length > 0) {
      return operation(await this.scratchFile("recorded.yaml", settingsText(recorded)));
    }
    const path = this.project.settingsPath?.(this.name.stack);
    if (path === undefined) return operation(undefined);
    if (own && namesSecretsProvider(own)) return operation(undefined);
    if (this.backend.isCloud) {
      // Pulumi Cloud's own secrets provider needs no line in the file.
      if ((this.secretsProvider?.type ?? "service") === "service" && !own?.secretsProvider) return operation(undefined);
      if (!own) return operation(undefined).finally(() => rm(path, { force: true }));
    }
    return operation(await this.scratchFile(`settings${extname(path)}`, own?.bytes ?? "{}"));
  }

  /**
   * For a stack that is about to be destroyed. From now on, where it has no settings file, Pulumi gets the config that
   * Pulumi Cloud has recorded, so that the destroy doesn't record an empty one. Failing that, it runs without.
   */
  useRecordedSettings(signal: AbortSignal): void {
    this.#recorded ??= this.settings().then((own) => (own ? undefined : this.#readRecorded(signal)));
  }

  #readRecorded(signal: AbortSignal): Promise<RecordedSettings | undefined> {
    const { api } = this.backend;
    return this.#once("recorded", async () => api && readRecordedSettings(api, this, signal).catch(() => undefined));
  }

  /**
   * Before 3.249, Pulumi refuses to destroy where the settings lack a value that the project requires. But providers get
   * their settings from the state, so a destroy that runs no program reads none of those values. From now on, this gives
   * Pulumi the stack's ESC environments, the config that Pulumi Cloud has recorded, and a placeholder for each
   * required key that is still missing.
   */
  async usePlaceholders(signal: AbortSignal): Promise<void> {
    const { name, requiredConfig = [] } = this.project;
    const own = await this.settings();
    const required = requiredConfig.map((it) => ({ ...it, key: it.key.includes(":") ? it.key : `${name}:${it.key}` }));
    let recorded = (await this.#readRecorded(signal))?.config ?? {};
    // The recorded config is what has just failed, and not for a missing key.
    if (!own && required.every(({ key }) => key in recorded)) recorded = {};
    const missing = required.filter(({ key }) => !(key in recorded));
    const placeholders = missing.map(
      ({ key, type = "" }) => [key, { string: JSON.stringify(PLACEHOLDERS[type] ?? "unused"), object: true }] as const,
    );
    const text = settingsText({ ...recorded, ...Object.fromEntries(placeholders) }, own?.environment);
    const path = await this.scratchFile("placeholders.yaml", text);
    for (const { key, type = "" } of missing.filter(({ secret }) => secret)) {
      const input = JSON.stringify(PLACEHOLDERS[type]) ?? "unused";
      await this.run(["config", "set", "--secret", key, "--config-file", path], { signal, input });
    }
    this.#placeholders = path;
  }
}
