import type { Blocker } from "../../core/errors.js";

export interface Workspace {
  /** Also the name of its folder. */
  readonly id: string;
  readonly name: string;
  readonly state: "running" | "stopping" | "stopped" | "deleting";
  /** The state in its back end's words. */
  readonly status: string;
  /** Why this cleaning must leave it alone, such as that another user owns it. */
  readonly foreign?: string;
  /** Its back end has given up on it, so waiting won't help. */
  readonly failure?: Blocker;
  /** It keeps no files, or has a claim of its own. */
  readonly hasNoSharedFolder?: boolean;
  /** The DevWorkspaceOperatorConfig that it refers to. */
  readonly operatorConfig?: { readonly namespace?: string; readonly name?: string };
  /** Reads it again. Undefined once it is gone. */
  refresh(): Promise<Workspace | undefined>;
  /** `stop` and `remove` send the request and don't wait. They ignore a conflict, as `refresh` shows the result. */
  stop(): Promise<void>;
  remove(): Promise<void>;
}

/** One user's workspaces in one back end. */
export interface WorkspaceSource {
  /** The claim in which this back end keeps their files by default. */
  readonly claim: string;
  /** Throws rather than return an incomplete list. */
  list(): Promise<Workspace[]>;
  /** Whether a workspace has this id. For a back end whose list may lack some workspaces of the namespace. */
  hasWorkspace?(id: string): Promise<boolean>;
}

export const listAll = async (sources: readonly WorkspaceSource[]): Promise<Workspace[]> =>
  (await Promise.all(sources.map((source) => source.list()))).flat();
