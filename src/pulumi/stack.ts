/** One stack in its backend: its state, history and locks. The user's files and selected stack stay as they were. */
import type { HistoryEntry, Lock } from "../core/state/inspected-stack.js";
import { fullName, type StackName } from "../core/state/stack-names.js";
import type { State } from "../core/state/state.js";
import type { Backend, StackExport } from "./backend.js";
import { PulumiFailure } from "./failures.js";
import { readLocks } from "./locks.js";
import type { Workspace } from "./workspace.js";

const isMissingStack = (error: unknown): boolean => error instanceof PulumiFailure && error.code === "missing-stack";

export class StackHandle {
  readonly name: StackName;
  readonly fullName: string;
  readonly backend: Backend;

  constructor(readonly workspace: Workspace) {
    this.name = workspace.name;
    this.fullName = fullName(workspace.name);
    this.backend = workspace.backend;
  }

  /** Secrets stay sealed. Undefined where there is no such stack. */
  async export(signal: AbortSignal): Promise<StackExport | undefined> {
    if (this.backend.isMissing) return undefined;
    const askPulumi = (): Promise<StackExport | undefined> =>
      this.workspace.run(["stack", "export"], { signal }).then(
        (text) => JSON.parse(text) as StackExport,
        (error: Error) => (isMissingStack(error) ? this.#exportOfMissing : Promise.reject(error)),
      );
    const exported = (await this.backend.folder?.readState(this.name, signal)) ?? (await askPulumi());
    this.workspace.secretsProvider = exported?.deployment?.secrets_providers;
    return exported;
  }

  /**
   * Pulumi Cloud may delete a stack as soon as its destroy has succeeded, and such a stack counts as empty. A self-managed
   * backend never does, so there a stack that vanishes may mean that the backend itself was deleted.
   */
  get #exportOfMissing(): StackExport | undefined {
    return this.backend.isCloud && this.workspace.isDestroyed ? { version: 3, deployment: {} } : undefined;
  }

  /** The state, with its secrets sealed. Undefined where there is no such stack. */
  async read(signal: AbortSignal): Promise<State | undefined> {
    const exported = await this.export(signal);
    return exported && (exported.deployment ?? {});
  }

  /** The text goes through standard input, so that no secret touches a disk. */
  async import(text: string, signal: AbortSignal): Promise<void> {
    await this.workspace.run(["stack", "import"], { signal, input: text, writes: true });
  }

  /** Newest first. */
  async history(signal: AbortSignal, most = 1): Promise<HistoryEntry[]> {
    const args = ["stack", "history", "--json", "--page-size", String(most), "--page", "1"];
    return (JSON.parse(await this.workspace.run(args, { signal })) as HistoryEntry[] | null) ?? [];
  }

  /** When the newest `up` began, in milliseconds. A refresh or a failed destroy doesn't count. */
  async lastUp(signal: AbortSignal): Promise<number | undefined> {
    const direct = await this.backend.folder?.lastUp(this.name);
    if (direct) return direct.time;
    for (const most of [20, 1000]) {
      const updates = await this.history(signal, most);
      const up = updates.find(({ kind }) => kind === "update");
      if (up || updates.length < most) return up && Date.parse(up.startTime);
    }
    return undefined;
  }

  /** Undefined where we can't tell for certain. */
  async locks(signal: AbortSignal): Promise<Lock[] | undefined> {
    const { backend, name, workspace } = this;
    if (!backend.isCloud) return readLocks(backend, name, workspace.env, signal);
    const rows = await backend.cli.json<{ name: string; updateInProgress?: boolean }[]>(
      ["stack", "ls", "--organization", name.organization],
      await workspace.call({ signal }),
    );
    if (!rows.some((row) => row.updateInProgress && row.name.split("/").at(-1) === name.stack)) return [];
    const [update] = await this.history(signal);
    return [{ holder: `a running ${update?.kind ?? "update"}`, since: update?.startTime, abandoned: false }];
  }

  /** Breaks the locks if all are abandoned, or if forced. Resolves to whether it did. */
  async breakLocks(locks: readonly Lock[] | undefined, forced: boolean, signal: AbortSignal): Promise<boolean> {
    if (!locks?.length || !(forced || locks.every(({ abandoned }) => abandoned))) return false;
    await this.workspace.run(["cancel", "--yes"], { signal });
    return true;
  }

  /** Creates the stack with the secrets provider that its settings name, or else with this one. */
  async create(signal: AbortSignal, secretsProvider?: string): Promise<void> {
    const { workspace } = this;
    await this.backend.folder?.create();
    const own = await workspace.settings();
    const secrets = {
      secretsprovider: own?.secretsProvider,
      encryptionsalt: own?.salt,
      encryptedkey: own?.encryptedKey,
    };
    await workspace.scratchFile(`Pulumi.${this.name.stack}.yaml`, JSON.stringify(secrets));
    const provider = own?.secretsProvider ?? secretsProvider;
    const args = ["stack", "init", "--no-select", ...(provider ? ["--secrets-provider", provider] : [])];
    await workspace.run(args, { signal, writes: true, inScratch: true });
    await this.read(signal);
  }

  async remove(signal: AbortSignal): Promise<void> {
    await this.workspace
      .run(["stack", "rm", "--yes", "--preserve-config"], { signal, writes: true, inScratch: true })
      .catch((error: Error) => (isMissingStack(error) && this.#exportOfMissing ? undefined : Promise.reject(error)));
  }
}
