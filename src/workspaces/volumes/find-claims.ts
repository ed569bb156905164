/**
 * Finds the claims that hold a user's workspaces, as the DevWorkspace operator chooses them:
 *
 * 1. `claim-che-workspace`, if it exists. Classic Che uses that name too.
 * 2. Otherwise the `pvcName` of the operator's config, by default `claim-devworkspace`. The operator labels this claim.
 * 3. A workspace with `per-workspace` storage has a claim of its own, `storage-ID`, which is deleted with it.
 *
 * Every shared claim is swept, since older workspaces may be on an earlier choice. In any other claim, every folder
 * would look like an orphan, so that is never swept unless `--claims` names it.
 */
import { isForbidden } from "../../kubernetes/client/client.js";
import { CLAIM } from "../../kubernetes/objects/kinds.js";
import { list, readMetadata, type Manifest } from "../../kubernetes/objects/objects.js";
import type { NamespaceContext } from "../context.js";
import { CHE_CLAIM } from "../sources/che.js";
import { DEVWORKSPACE_CLAIM } from "../sources/devworkspaces.js";
import type { Workspace } from "../sources/source.js";
import { readOperatorSettings, type OperatorSettings } from "./operator-config.js";
import type { WorkspaceVolume } from "./volume.js";

const TYPE_LABEL = "controller.devfile.io/devworkspace_pvc_type";
export const PER_WORKSPACE_PREFIX = "storage-";

/** The operator takes the start of the workspace's UID, which is a version 4 UUID. Classic Che draws any 16 characters. */
const DEVWORKSPACE_ID = /^workspace[0-9a-f]{12}4[0-9a-f]{3}$/;
const CLASSIC_ID = /^workspace[0-9a-z]{16}$/;

export interface SweptClaim {
  readonly name: string;
  readonly spares?: WorkspaceVolume["spares"];
}

export interface ClaimPlan {
  readonly swept: readonly SweptClaim[];
  /** Not swept, but they may hold workspaces' folders. They are looked into after a reset. */
  readonly suspected: readonly string[];
  readonly perWorkspace: readonly string[];
  readonly runAsUser?: number;
}

/** Without the right to list claims, only those of known names are found. */
async function claimsIn(
  { client, namespace, draft }: Pick<NamespaceContext, "client" | "namespace" | "draft">,
  known: readonly string[],
): Promise<Manifest["metadata"][]> {
  try {
    return await list(client, CLAIM, { namespace }, ({ metadata }: Manifest) => metadata);
  } catch (error) {
    if (!isForbidden(error)) throw error;
    draft.warnings.push(`only claims of known names were looked for: ${error.message}`);
    const found = await Promise.all(known.map((name) => readMetadata(client, { kind: CLAIM, namespace, name })));
    return found.flatMap((it) => it?.metadata ?? []);
  }
}

/** Classic Che isn't asked for its workspaces, so a folder that may be one of them must stay. */
function sparingClassic(workspaces: readonly Workspace[]): WorkspaceVolume["spares"] {
  return (name) => {
    if (DEVWORKSPACE_ID.test(name) || (workspaces.length > 0 && !CLASSIC_ID.test(name))) return undefined;
    return "classic Che may own it: give --che-url, or --claims if DevWorkspaces alone use this claim";
  };
}

const sparingOtherNames: WorkspaceVolume["spares"] = (name) =>
  name.startsWith("workspace") ? undefined : "the claim may not be the operator's: name it with --claims if it is";

/** Call it before the workspaces are deleted: they refer to the operator's config. */
export async function planClaims(context: NamespaceContext, workspaces: readonly Workspace[]): Promise<ClaimPlan> {
  const { settings, sources, draft } = context;
  const hasOperator = sources.some(({ claim }) => claim === DEVWORKSPACE_CLAIM);
  const operator: OperatorSettings = hasOperator
    ? await readOperatorSettings(context, workspaces)
    : { claims: [], possibleClaims: [] };
  const certain = [...sources.map(({ claim }) => claim), ...operator.claims];
  const ownClaims = workspaces.map(({ id }) => PER_WORKSPACE_PREFIX + id);
  const known = [...(settings.claims ?? []), CHE_CLAIM, ...certain, ...operator.possibleClaims, ...ownClaims];
  const existing = await claimsIn(context, [...new Set(known)]);

  const shared = existing.flatMap(({ name, labels }): SweptClaim[] => {
    if (certain.includes(name) || (hasOperator && labels?.[TYPE_LABEL] === "per-user")) return [{ name }];
    if (name === CHE_CLAIM) return [{ name, spares: sparingClassic(workspaces) }];
    return operator.possibleClaims.includes(name) ? [{ name, spares: sparingOtherNames }] : [];
  });
  const perWorkspace = existing
    .filter(({ name, labels }) => ownClaims.includes(name) || labels?.[TYPE_LABEL] === "per-workspace")
    .map(({ name }) => name);
  const swept = settings.claims ? [...new Set(settings.claims)].map((name) => ({ name })) : shared;
  const candidates = shared.length > 0 ? shared : existing.filter(({ name }) => !perWorkspace.includes(name));
  const suspected = candidates.map(({ name }) => name).filter((name) => !swept.some((it) => it.name === name));
  for (const { name } of shared.filter((it) => suspected.includes(it.name))) {
    draft.warnings.push(`${name} isn't swept, though workspaces may use it: --claims doesn't name it`);
  }
  return { swept, suspected, perWorkspace, runAsUser: operator.runAsUser };
}
