import type { Config } from "../core/config.js";
import { addedResources } from "../core/state/edits.js";
import { UnwindError } from "../core/errors.js";
import { textAt } from "../core/state/properties.js";
import { parseName } from "../core/state/stack-names.js";
import { isCounted, labelOf, pendingCreates, resourcesOf, type State } from "../core/state/state.js";
import { truncateList } from "../core/text.js";
import type { StackExport } from "../pulumi/backend.js";
import { backupKey, openBackup, readBackup, writeBackup } from "../pulumi/backup.js";
import { editState } from "../pulumi/state-edit.js";
import { projectOf } from "../inspect/locate-stacks.js";
import type { CommonOptions, DestroyOptions } from "../config/options.js";
import { Run } from "../run/run.js";

export interface RestoreOptions extends Pick<CommonOptions, "env" | "signal">, Pick<DestroyOptions, "backupDir"> {
  /** A file that a report lists under `backups`. */
  readonly file: string;
  /** Gives the environment's backend and variables. Without one, your own login counts. */
  readonly config?: Config;
  /** Asked before the state is replaced. False leaves it as it is. */
  readonly confirm?: (restoration: Restoration) => boolean | Promise<boolean>;
}

export interface Restoration {
  /** `organization/project/stack`. */
  readonly stack: string;
  readonly backend: string;
  /** When the backup was made, and before which edit. */
  readonly createdAt: string;
  readonly reason: string;
  readonly resources: number;
  /** The backup of the state that was replaced; absent if nothing was. */
  readonly backup?: string;
}

/**
 * Puts a backed-up state back, undoing an edit. It brings back entries, not the things that they stand for.
 * @throws {@link UnwindError} if the backup doesn't open, or restoring would forget a newer resource.
 */
export async function restore({ file, confirm, ...options }: RestoreOptions): Promise<Restoration> {
  const backup = await readBackup(file);
  const { environment, component, createdAt, reason } = backup;
  const name = parseName(backup.stack, { organization: "", project: "" });
  const config = options.config ?? { components: { [component]: { project: name.project } } };
  const refuse = (cause: string, next: string): never => {
    throw new UnwindError({ code: "restore-refused", object: backup.stack, cause, next });
  };

  return Run.with({ ...options, config, stack: environment }, async (run) => {
    const { pulumi, signal, backupDir, once } = run;
    const own = await projectOf(component, run.config.components[component] ?? {}, run.baseDir);
    const backend = await pulumi.backendOf(own, signal, run.variablesOf(component));
    const stack = pulumi.stack(backend, name, own.name === name.project ? own : undefined);
    const current = await stack.read(signal);
    // A file backend moves with its checkout, so there it is enough that the stack exists.
    if (backend.shown !== backup.backend && !(current && [backend.url, backup.backend].every(isFile))) {
      refuse(`the backup is from ${backup.backend}, but this is ${backend.shown}`, "Log in to that backend.");
    }

    const saved = (JSON.parse(await openBackup(backup, stack, signal)) as StackExport).deployment ?? {};
    const edit = (state: State): State => {
      const newer = [...addedResources(saved, state), ...pendingCreates(state)];
      if (newer.length === 0) return { ...saved, pending_operations: [] };
      return refuse(
        `restoring would forget ${truncateList(newer.map(labelOf))}`,
        "Destroy what was deployed since, first.",
      );
    };
    const resources = resourcesOf(edit(current ?? {})).filter(isCounted).length;
    const restoration = { stack: backup.stack, backend: backend.shown, createdAt, reason, resources };
    if (confirm && !(await confirm(restoration))) return restoration;
    if (!current) await stack.create(signal, textAt(saved.secrets_providers, "state", "url"));
    const label = { environment, component, reason: "a restore" };
    const backUp = async (exported: StackExport): Promise<string> =>
      writeBackup(backupDir, stack, JSON.stringify(exported), await backupKey(stack, once, signal), label);
    return { ...restoration, backup: await editState(stack, edit, backUp, signal) };
  });
}

const isFile = (url: string): boolean => url.startsWith("file://");
