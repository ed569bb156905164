import { UnwindError } from "../../core/errors.js";
import type { Entry, Failures } from "./folder.js";

export const MAX_ENTRIES = 20_000;

/** Where one user's workspaces keep their files. */
export interface WorkspaceVolume {
  readonly name: string;
  /** Returns at most `MAX_ENTRIES + 1` entries, so that the caller can tell when there are too many. */
  list(): Promise<Entry[]>;
  remove(keys: readonly string[]): Promise<Failures>;
}

export const volumeFailure = (object: string, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "workspaces-volume", object, cause, next });
