/** What Pulumi Cloud records of a stack beside its state. Reading it exports nothing. */
import { fullName, type StackName } from "../../core/state/stack-names.js";
import type { CloudApi } from "./api.js";

export interface StackRecord {
  readonly tags?: Readonly<Record<string, string>>;
  /** Present where the stack's config lives in an ESC environment. Pulumi then ignores its settings file. */
  readonly config?: { readonly environment: string };
  /** Present for an `--esc-config` stack, whose settings file defines an ESC environment of its own. */
  readonly managedEnvironment?: string;
}

/** A secret is still sealed. An object is JSON text, in which each secret is `{ secure }` already. */
export interface RecordedValue {
  readonly string: string;
  readonly secret?: boolean;
  readonly object?: boolean;
}

export type RecordedConfig = Readonly<Record<string, RecordedValue>>;

export const stackPath = (name: StackName): string => `/api/stacks/${fullName(name)}`;

export const readRecord = (api: CloudApi, name: StackName, signal: AbortSignal): Promise<StackRecord | undefined> =>
  api.get(stackPath(name), signal);

/** The config of the newest operation that has one to record. An import or a rename doesn't. */
export async function readRecordedConfig(api: CloudApi, name: StackName, signal: AbortSignal): Promise<RecordedConfig> {
  type History = { updates?: { kind: string; config?: RecordedConfig }[] };
  const history = await api.get<History>(`${stackPath(name)}/updates?pageSize=20&page=1`, signal);
  return history?.updates?.find(({ kind }) => !["import", "rename"].includes(kind))?.config ?? {};
}

/** The stacks that read this one through a StackReference. Undefined where the service doesn't say. */
export async function readDependents(
  api: CloudApi,
  name: StackName,
  signal: AbortSignal,
): Promise<StackName[] | undefined> {
  type Answer = { referencedStacks?: { organization: string; routingProject: string; name: string }[] };
  const answer = await api.get<Answer>(`${stackPath(name)}/downstreamreferences`, signal);
  if (!answer) return undefined;
  return (answer.referencedStacks ?? []).map((it) => ({
    organization: it.organization,
    project: it.routingProject,
    stack: it.name,
  }));
}
