/** Classic Che (6, and 7 before DevWorkspaces): workspaces behind a REST API. */
import { decodeJwt } from "jose";
import { UnwindError } from "../../core/errors.js";
import type { UserNamespace } from "../user-namespaces.js";
import { requestChe, type CheAccess } from "./che-api.js";
import { listOwned, listReadable, parseWorkspaces, type CheWorkspace } from "./che-list.js";
import type { WorkspaceSource, Workspace } from "./source.js";

export const CHE_CLAIM = "claim-che-workspace";

/** Every Che workspace id has this form. Any other word after `/workspace/` would name a route or an account. */
const ID = /^workspace[\w-]+$/;
const STATES: Record<string, Workspace["state"]> = { STOPPED: "stopped", STOPPING: "stopping" };

/** Not verified here, as Che does that. The name only chooses which list is asked for. */
function usernameOf(token: string): unknown {
  try {
    return decodeJwt(token).preferred_username;
  } catch {
    return undefined;
  }
}

export function classicChe(che: CheAccess, { user, namespace }: UserNamespace): WorkspaceSource {
  const hasOtherOwner = (it: CheWorkspace): boolean => (it.namespace ?? user).toLowerCase() !== user.toLowerCase();

  function whyForeign(it: CheWorkspace): string | undefined {
    if (hasOtherOwner(it)) return `it belongs to ${it.namespace}`;
    const home = it.attributes?.infrastructureNamespace;
    return home && home !== namespace ? `it lives in namespace ${home}` : undefined;
  }

  const workspaceOf = (it: CheWorkspace): Workspace => ({
    id: it.id,
    name: it.devfile?.metadata?.name ?? it.config?.name ?? it.id,
    state: STATES[it.status] ?? "running",
    status: it.status,
    foreign: whyForeign(it),
    async refresh() {
      const { status, body } = await requestChe(che, "GET", `/${it.id}`, [404]);
      return status === 404 ? undefined : parseWorkspaces([body]).map(workspaceOf)[0];
    },
    stop: async () => void (await requestChe(che, "DELETE", `/${it.id}/runtime`, [404, 409])),
    remove: async () => void (await requestChe(che, "DELETE", `/${it.id}`, [404, 409])),
  });

  return {
    claim: CHE_CLAIM,
    async list() {
      // A user's own list also has the workspaces that others have shared with them.
      if (usernameOf(che.token) === user) return (await listReadable(che)).map(workspaceOf);
      const owned = await listOwned(che, user);
      const foreign = owned.find(hasOtherOwner);
      if (!foreign) return owned.map(workspaceOf);
      throw new UnwindError({
        code: "workspaces-list-owner",
        object: "Che's list of workspaces",
        cause: `it has ${foreign.id} of ${foreign.namespace}, but the volume in ${namespace} belongs to ${user}`,
        next: "Check that Che and the namespace spell the user's name alike, or use the user's own token.",
      });
    },
    // An organisation's workspace may keep its files here, and be in no list that we can ask for.
    hasWorkspace: async (id) => ID.test(id) && (await requestChe(che, "GET", `/${id}`, [403, 404])).status !== 404,
  };
}
