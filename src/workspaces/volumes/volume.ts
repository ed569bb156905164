import { UnwindError } from "../../core/errors.js";
import type { Entry, Failures } from "./folder.js";

export const MAX_ENTRIES = 20_000;

/** Where one user's workspaces keep their files. */
export interface WorkspaceVolume {
  readonly name: string;
  /** Returns at most `MAX_ENTRIES + 1` entries, so that the caller can tell when there are too many. */
  list(): Promise<Entry[]>;
  /** Why an entry that belongs to no listed workspace must stay, on a volume that others may use too. */
  readonly spares?: (name: string) => string | undefined;
  remove(keys: readonly string[]): Promise<Failures>;
}

export const nameOf = ({ key }: Entry): string => Buffer.from(key, "base64url").toString();

export const volumeFailure = (object: string, cause: string, next: string): UnwindError =>
  new UnwindError({ code: "workspaces-volume", object, cause, next });
