import type { Blocker } from "../core/errors.js";
import { resultOf, type Result } from "../core/report/report.js";

export type CleaningResult = Exclude<Result, "leaked">;

export interface WorkspaceReport {
  readonly id: string;
  readonly name: string;
  /** `planned`: a real run would delete it. `failed`: it was to go, and is still there. */
  readonly outcome: "kept" | "planned" | "deleted" | "failed";
  /** This cleaning asked it to stop. */
  readonly stopped: boolean;
  readonly reason?: string;
}

/** A name at the top of a volume. */
export interface EntryReport {
  /** The claim, or the mounted folder. */
  readonly volume: string;
  readonly name: string;
  /** `kept`: a workspace's. `skipped`: spared for `reason`. `failed`: it was to go, and isn't shown gone. */
  readonly outcome: "kept" | "skipped" | "planned" | "removed" | "failed";
  readonly reason?: string;
}

export interface NamespaceReport {
  readonly namespace: string;
  readonly user: string;
  readonly result: CleaningResult;
  /** Why `skipRunning` passed over this namespace. */
  readonly skipped?: string;
  readonly workspaces: readonly WorkspaceReport[];
  readonly entries: readonly EntryReport[];
  readonly warnings: readonly string[];
  readonly blockers: readonly Blocker[];
}

/** What a cleaning did. Later releases may add fields without raising `version`. */
export interface WorkspacesReport {
  readonly version: 1;
  readonly operation: "clean-workspaces";
  readonly dryRun: boolean;
  readonly result: CleaningResult;
  readonly exitCode: number;
  readonly start: string;
  readonly end: string;
  /** The Kubernetes API. */
  readonly server: string;
  readonly namespaces: readonly NamespaceReport[];
  /** Blockers that concern the whole run, not one namespace. */
  readonly blockers: readonly Blocker[];
}

/** A namespace's report while it is being written. */
export interface ReportDraft {
  readonly workspaces: Map<string, WorkspaceReport>;
  skipped?: string;
  readonly entries: EntryReport[];
  readonly warnings: string[];
  readonly blockers: Blocker[];
}

type Outcomes = Pick<NamespaceReport, "workspaces" | "entries" | "blockers">;

export function resultOfOutcomes({ workspaces, entries, blockers }: Outcomes): CleaningResult {
  const tried = [...workspaces, ...entries].some(({ outcome }) => ["deleted", "removed", "failed"].includes(outcome));
  return resultOf(blockers, tried);
}

/** Joins the lists of all namespaces, and adds the run's own blockers. */
export const mergeOutcomes = ({
  namespaces,
  blockers,
}: Pick<WorkspacesReport, "namespaces" | "blockers">): Outcomes => ({
  workspaces: namespaces.flatMap((it) => it.workspaces),
  entries: namespaces.flatMap((it) => it.entries),
  blockers: [...blockers, ...namespaces.flatMap((it) => it.blockers)],
});

const VERBS = {
  kept: "keeping",
  skipped: "skipping",
  planned: "should remove",
  removed: "removing",
  failed: "removing",
};

/** Always one line. A name that could be misread, such as one with a line break, is written as a JSON string. */
export function entryLine({ outcome, name }: EntryReport): string {
  if (!/^[\s"]|\s$|[\p{Cc}\p{Zl}\p{Zp}]/u.test(name)) return `${VERBS[outcome]} ${name}`;
  const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${VERBS[outcome]} ${JSON.stringify(name).replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, escape)}`;
}
