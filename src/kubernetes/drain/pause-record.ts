/** The annotation that records a pause on the paused object itself, so that any later run can undo it. */
import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../core/state/properties.js";
import type { Manifest } from "../objects/objects.js";
import type { FieldChange } from "./operators.js";

export const PAUSE_RECORD = "pulumi-unwind.dev/paused";

/** Later releases read it, so its form must not change. */
export interface PauseRecord {
  /** The namespaces that each holder deletes. There is no holder where the object was left paused on purpose. */
  readonly holders: Readonly<Record<string, readonly string[]>>;
  readonly fields: readonly (FieldChange & { readonly was: unknown })[];
}

/** Undefined too where someone has edited it, so that it no longer says what to restore. */
export function pauseRecordOf({ metadata }: Manifest): PauseRecord | undefined {
  const text = metadata.annotations?.[PAUSE_RECORD];
  if (text === undefined) return undefined;
  try {
    const record = JSON.parse(text) as PauseRecord;
    const isField = (path: readonly string[]): boolean =>
      path[0] === "spec" && path.length > 1 && path.every((key) => !(key in Object.prototype));
    const isValid =
      record.fields.every(({ path }) => isField(path)) && Object.values(record.holders).every(Array.isArray);
    return isValid ? record : undefined;
  } catch {
    return undefined;
  }
}

/** The changes that undo a pause. Given the object, they leave out a field that someone has changed since. */
export const undoing = (record: PauseRecord | undefined, manifest?: Manifest): FieldChange[] =>
  (record?.fields ?? [])
    .filter(({ path, value }) => !manifest || isDeepStrictEqual(valueAt(manifest, ...path) ?? null, value))
    .map(({ path, was }) => ({ path, value: was }));

function withChanges<T extends object>(given: T, changes: readonly FieldChange[]): T {
  const changed = structuredClone(given);
  for (const { path, value } of changes) {
    let parent = changed as Record<string, unknown>;
    for (const key of path.slice(0, -1)) parent = (parent[key] ??= {}) as Record<string, unknown>;
    parent[path.at(-1) ?? ""] = value;
  }
  return changed;
}

/** The object as its owner left it. */
export function withoutPause(manifest: Manifest): Manifest {
  const record = pauseRecordOf(manifest);
  return record ? withChanges(manifest, undoing(record, manifest)) : manifest;
}

/** A merge patch that makes these changes, and writes the record. Without a record, it removes the annotation. */
export const patchOf = (changes: readonly FieldChange[], record?: PauseRecord, resourceVersion?: string): object =>
  withChanges(
    { metadata: { resourceVersion, annotations: { [PAUSE_RECORD]: record ? JSON.stringify(record) : null } } },
    changes,
  );
