/** One stack, and all that we ask of Pulumi about it. The user's files and their selected stack are left as they were. */
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { PulumiFn, Stack, UpOptions } from "@pulumi/pulumi/automation/index.js";
import { Document } from "yaml";
import type { Lock, HistoryEntry } from "../core/state/inspected-stack.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import { holdsSecrets, parseRevealed } from "../core/state/secrets.js";
import { isEmpty, type State } from "../core/state/state.js";
import type { Backend, StackExport } from "./backend.js";
import type { Call } from "./cli.js";
import { operate, type Operation } from "./automation.js";
import { PulumiFailure, parseFailure } from "./failures.js";
import { isKnownSalt, passphraseIn, unlock } from "./passphrase.js";
import type { Project } from "./project.js";
import type { Pulumi } from "./pulumi.js";
import { readLocks } from "./locks.js";

export interface OperationOptions extends Pick<Operation, "signal" | "onProgress"> {
  readonly parallel?: number;
  readonly refresh?: boolean;
  readonly runProgram?: boolean;
  readonly message?: string;
  /** These URNs alone; in a destroy, with their dependents. */
  readonly targets?: readonly string[];
}

const KEY = "unwind:key";

export class StackHandle {
  readonly fullName: string;
  #secrets: State["secrets_providers"];
  #scratch: Promise<string> | undefined;

  constructor(
    private readonly pulumi: Pulumi,
    readonly backend: Backend,
    readonly project: Project,
    readonly name: StackName,
    private readonly settings: Document | undefined,
    private readonly program?: PulumiFn,
  ) {
    this.fullName = fullName(name);
  }

  get usesEsc(): boolean {
    return this.settings?.has("environment") ?? false;
  }

  /** A project of the same name with nothing in it, in which Pulumi may write what it likes. */
  #scratchFolder(): Promise<string> {
    return (this.#scratch ??= (async () => {
      const folder = await mkdtemp(join(await this.pulumi.scratch(), "stack-"));
      await writeFile(join(folder, "Pulumi.yaml"), JSON.stringify({ name: this.name.project, runtime: "nodejs" }));
      return folder;
    })());
  }

  /** Older self-managed backends know only the short name. */
  get #flag(): string {
    return this.backend.isCloud ? this.fullName : this.name.stack;
  }

  async #run(args: readonly string[], call: Pick<Call, "signal" | "input" | "writes">): Promise<string> {
    const where = { cwd: await this.#scratchFolder(), object: this.fullName, env: this.backend.env };
    return this.backend.cli.run([...args, "--stack", this.#flag], { ...call, ...where });
  }

  /** Secrets sealed. Undefined where there is no such stack. */
  async export(signal: AbortSignal): Promise<StackExport | undefined> {
    if (this.backend.isVoid) return undefined;
    const viaPulumi = (): Promise<StackExport | undefined> =>
      this.#run(["stack", "export"], { signal }).then(
        (text) => JSON.parse(text) as StackExport,
        (error: Error) =>
          error instanceof PulumiFailure && error.code === "missing-stack" ? undefined : Promise.reject(error),
      );
    const exported = (await this.backend.peek(this.name)) ?? (await viaPulumi());
    this.#secrets = exported?.deployment?.secrets_providers;
    return exported;
  }

  /** The state, secrets sealed. Undefined where there is no such stack. */
  async read(signal: AbortSignal): Promise<State | undefined> {
    const exported = await this.export(signal);
    return exported && (exported.deployment ?? {});
  }

  /** The state with its secrets as plain values. Throws where they, or the stack's key, can't be opened. */
  async reveal(sealed: State, signal: AbortSignal, conceal: (secret: string) => void): Promise<State> {
    if (isEmpty(sealed)) return sealed;
    const text = JSON.stringify(sealed);
    const salt = sealed.secrets_providers?.state?.salt;
    if (isKnownSalt(salt)) {
      const passphrase = await this.passphrase();
      if (passphrase === undefined) throw parseFailure(this.fullName, "its passphrase must be set");
      const decrypt = await unlock(passphrase, salt);
      if (!decrypt) throw parseFailure(this.fullName, "incorrect passphrase");
      return holdsSecrets(text) ? (parseRevealed(text, { conceal, decrypt }) as State) : sealed;
    }
    if (!holdsSecrets(text)) return sealed;
    const shown = await this.#run(["stack", "export", "--show-secrets"], { signal });
    if (shown.includes('"plaintext"') && !/"plaintext": (?!"null")"/.test(shown)) {
      throw parseFailure(this.fullName, "failed to decrypt its secrets");
    }
    return (parseRevealed(shown, { conceal }) as StackExport).deployment ?? {};
  }

  /** Undefined unless a passphrase is what seals this stack's secrets. */
  async passphrase(): Promise<string | undefined> {
    return this.#secrets?.type === "passphrase" ? passphraseIn(this.backend.cli.options.env) : undefined;
  }

  /** Through standard input, so that no secret touches a disk. */
  async import(text: string, signal: AbortSignal): Promise<void> {
    await this.#run(["stack", "import"], { signal, input: text, writes: true });
  }

  /** Newest first. */
  async history(signal: AbortSignal, most = 1): Promise<HistoryEntry[]> {
    const text = await this.#run(["stack", "history", "--json", "--page-size", String(most), "--page", "1"], {
      signal,
    });
    return (JSON.parse(text) as HistoryEntry[] | null) ?? [];
  }

  /** When the newest `up` began, in milliseconds. A refresh or a failed destroy doesn't count. */
  async lastUp(signal: AbortSignal): Promise<number | undefined> {
    for (const most of [20, 1000]) {
      const updates = await this.history(signal, most);
      const up = updates.find(({ kind }) => kind === "update");
      if (up || updates.length < most) return up && Date.parse(up.startTime);
    }
    return undefined;
  }

  /** Undefined where the backend can't be asked. */
  async locks(signal: AbortSignal): Promise<Lock[] | undefined> {
    if (!this.backend.isCloud) return readLocks(this.backend.url, this.name, this.backend.cli.options.env, signal);
    const call = { cwd: await this.#scratchFolder(), object: this.fullName, env: this.backend.env, signal };
    const ls = ["stack", "ls", "--organization", this.name.organization];
    const rows = await this.backend.cli.json<{ name: string; updateInProgress?: boolean }[]>(ls, call);
    if (!rows.some(({ name, updateInProgress }) => updateInProgress && name.split("/").at(-1) === this.name.stack)) {
      return [];
    }
    const [update] = await this.history(signal);
    return [{ holder: `a running ${update?.kind ?? "update"}`, since: update?.startTime, abandoned: false }];
  }

  /** Breaks them if all are abandoned, or if forced. Resolves to whether it did. */
  async breakLocks(locks: readonly Lock[] | undefined, forced: boolean, signal: AbortSignal): Promise<boolean> {
    if (!locks?.length || !(forced || locks.every(({ abandoned }) => abandoned))) return false;
    await this.#run(["cancel", "--yes"], { signal });
    return true;
  }

  async create(signal: AbortSignal): Promise<void> {
    await this.backend.create();
    await this.#settingsFile();
    const provider = this.settings?.get("secretsprovider");
    const choice = typeof provider === "string" ? ["--secrets-provider", provider] : [];
    await this.#run(["stack", "init", "--no-select", ...choice], { signal, writes: true });
    await this.read(signal);
  }

  async remove(signal: AbortSignal): Promise<void> {
    await this.#run(["stack", "rm", "--yes", "--preserve-config"], { signal, writes: true });
  }

  /** A scratch copy of the stack's settings. Where they name no secrets provider, the state's is filled in. */
  async #settingsFile(settings = this.settings, file = `Pulumi.${this.name.stack}.yaml`): Promise<string> {
    const copy = settings?.contents ? settings.clone() : new Document({});
    const { salt, url, encryptedkey } = this.#secrets?.state ?? {};
    if (!copy.has("encryptionsalt") && !copy.has("encryptedkey")) {
      const fromState = salt ? { encryptionsalt: salt } : encryptedkey ? { secretsprovider: url, encryptedkey } : {};
      for (const [key, value] of Object.entries(fromState)) copy.set(key, value);
    }
    const path = join(await this.#scratchFolder(), file);
    await writeFile(path, copy.toString(), { mode: 0o600 });
    return path;
  }

  /** Seals a short text with the stack's own secrets provider, whichever that is. */
  async seal(secret: string, signal: AbortSignal): Promise<string> {
    const path = await this.#settingsFile(new Document({}), "sealed.yaml");
    await this.#run(["config", "set", "--secret", KEY, "--config-file", path], { signal, input: secret });
    return readFile(path, "utf8");
  }

  async unseal(sealed: string, signal: AbortSignal): Promise<string> {
    const path = join(await this.#scratchFolder(), "sealed.yaml");
    await writeFile(path, sealed, { mode: 0o600 });
    return (await this.#run(["config", "get", KEY, "--config-file", path], { signal })).trim();
  }

  up(work: OperationOptions): Promise<void> {
    return this.#operate("up", { ...work, runProgram: true });
  }

  destroy(work: OperationOptions): Promise<void> {
    return this.#operate("destroy", work);
  }

  /** The destroy of a stack in which no provider has anything to delete. It needs no events, nor the project. */
  async clear(message: string, signal: AbortSignal): Promise<void> {
    await this.#settingsFile(new Document({}));
    await this.#run(["destroy", "--yes", "--skip-preview", "--message", message], { signal, writes: true });
  }

  refresh(work: OperationOptions): Promise<void> {
    return this.#operate("refresh", work);
  }

  async #operate(verb: "up" | "destroy" | "refresh", work: OperationOptions): Promise<void> {
    const { signal, onProgress, parallel, message, targets } = work;
    if (targets?.length === 0) return; // Pulumi would read no targets as all
    const { dir, declaresConfig } = this.project;
    const runProgram = work.runProgram === true && (dir ?? this.program) !== undefined;
    // The project's own folder has its plugins, packages and relative paths. But there Pulumi insists on its config.
    const inProject = dir !== undefined && (runProgram || this.settings !== undefined || !declaresConfig);
    const operation: Operation = {
      ...{ signal, onProgress, stack: this.#flag, object: this.fullName, env: this.backend.env, writes: true },
      cwd: inProject ? dir : await this.#scratchFolder(),
      workspace: { program: runProgram ? this.program : undefined },
      // A project's `options.refresh` must not switch on what the user left off.
      flags: verb === "refresh" || work.refresh ? [] : ["--refresh=false"],
    };
    const options = {
      ...{ parallel, message, configFile: await this.#settingsFile(), color: "never" as const },
      ...{ suppressOutputs: true, suppressProgress: true, refresh: work.refresh },
      ...(verb !== "up" && runProgram && { runProgram }),
      ...(targets && { target: [...targets], targetDependents: verb === "destroy" }),
    };
    const perform = (stack: Stack, onEvent: UpOptions["onEvent"]): Promise<unknown> =>
      stack[verb]({ ...options, onEvent });
    await operate(this.backend.cli, await this.pulumi.version(signal), operation, perform);
  }
}
