/**
 * Each operation on Pulumi Cloud records the config that it ran with, and tags the stack with its project's runtime.
 * `pulumi config refresh` and the console show the newest of those. A destroy without the stack's own settings or
 * project would overwrite both, so it runs on the recorded config, and the tag is put back.
 */
import type { StackName } from "../../core/state/stack-names.js";
import type { CloudApi } from "./api.js";
import {
  readRecord,
  readRecordedConfig,
  type RecordedConfig,
  type RecordedValue,
  type StackRecord,
} from "./stack-record.js";

const RUNTIME_TAG = "pulumi:runtime";
const RESTORE_MS = 15_000;

export interface RecordedSettings {
  readonly config: RecordedConfig;
  readonly runtime: string | undefined;
}

/** What this needs of the stack's workspace. */
interface Workspace {
  readonly name: StackName;
  record(signal: AbortSignal): Promise<StackRecord | undefined>;
  scratchFile(name: string, content: string): Promise<string>;
  run(args: readonly string[], options: { signal: AbortSignal; inScratch?: boolean }): Promise<string>;
}

/** An object's JSON is written as it came, since parsing it would round a long number. */
const valueText = ({ string, secret, object }: RecordedValue): string =>
  object ? string : JSON.stringify(secret ? { secure: string } : string);

/** A settings file, as JSON text. */
export function settingsText(config: RecordedConfig, environment?: unknown): string {
  const values = Object.entries(config).map(([key, value]) => `${JSON.stringify(key)}: ${valueText(value)}`);
  const opens = environment === undefined ? "" : `"environment": ${JSON.stringify(environment)}, `;
  return `{${opens}"config": {${values.join(", ")}}}`;
}

export async function readRecordedSettings(
  api: CloudApi,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<RecordedSettings> {
  const record = await workspace.record(signal);
  const runtime = record?.tags?.[RUNTIME_TAG];
  // A settings file would replace a config that lives in ESC, or be rejected.
  if (!record || record.config || record.managedEnvironment) return { config: {}, runtime };
  const config = await readRecordedConfig(api, workspace.name, signal);
  const plain = Object.entries(config).filter(([, { secret }]) => !secret);
  if (plain.length === Object.keys(config).length) return { config, runtime };

  // Secrets from before a change of the secrets provider no longer open, and would fail the destroy.
  const path = await workspace.scratchFile("recorded-secrets.yaml", settingsText(config));
  const opens = await workspace
    .run(["config", "--show-secrets", "--config-file", path], { signal, inScratch: true })
    .then(
      () => true,
      () => false,
    );
  return { config: opens ? config : Object.fromEntries(plain), runtime };
}

/** It runs after a cancelled operation too, and its failure doesn't fail the teardown. */
export async function restoreRuntimeTag(api: CloudApi, workspace: Workspace, runtime: string): Promise<void> {
  const signal = AbortSignal.timeout(RESTORE_MS);
  const record = await readRecord(api, workspace.name, signal).catch(() => undefined);
  if (!record || record.tags?.[RUNTIME_TAG] === runtime) return;
  await workspace.run(["stack", "tag", "set", RUNTIME_TAG, runtime], { signal }).catch(() => {});
}
