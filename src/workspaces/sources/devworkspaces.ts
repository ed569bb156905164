/** Today's Che: DevWorkspace resources in the user's namespace. */
import { UnwindError, type Blocker } from "../../core/errors.js";
import { hasStatus, type Client } from "../../kubernetes/client/client.js";
import { findKind, type Discovery, type Kind } from "../../kubernetes/client/discovery.js";
import { objectOf, pagesOf, patch, read, remove, type Manifest } from "../../kubernetes/objects/objects.js";
import type { WorkspaceSource, Workspace } from "./source.js";

interface DevWorkspace extends Manifest {
  readonly spec?: {
    readonly started?: boolean;
    readonly template?: {
      readonly attributes?: {
        readonly [STORAGE_TYPE]?: string;
        readonly [OPERATOR_CONFIG]?: Workspace["operatorConfig"];
      };
    };
  };
  readonly status?: { readonly devworkspaceId?: string; readonly phase?: string; readonly message?: string };
}

export const DEVWORKSPACE_CLAIM = "claim-devworkspace";

const STORAGE_TYPE = "controller.devfile.io/storage-type";
const OPERATOR_CONFIG = "controller.devfile.io/devworkspace-config";
const GROUP = "workspace.devfile.io";
const ID_OVERRIDE = "controller.devfile.io/devworkspace_id_override";
/** A DevWorkspace that the operator hasn't seen yet has no phase. */
const STOPPED_PHASES = ["", "Stopped", "Failed"];

function incomplete(cause: string): UnwindError {
  const next = "Check that `kubectl get devworkspaces` works, and run it again.";
  return new UnwindError({ code: "workspaces-list", object: "the list of DevWorkspaces", cause, next });
}

/** Undefined where the cluster has no DevWorkspaces. */
export function devWorkspaceKind(cluster: Discovery): Kind | undefined {
  if (cluster.unavailable.some((api) => api.endsWith(`.${GROUP}`))) throw incomplete("their API doesn't answer");
  return findKind(cluster, GROUP, "DevWorkspace");
}

/** Until the operator has written the id to the status, we derive it as the operator will. */
const idOf = ({ metadata, status }: DevWorkspace): string =>
  status?.devworkspaceId || metadata.annotations?.[ID_OVERRIDE] || `workspace${metadata.uid.split("-", 3).join("")}`;

/** The operator sets the phase `Error` when its cleanup of a deleted workspace has failed, and doesn't try again. */
function failureOf({ metadata, status }: DevWorkspace): Blocker | undefined {
  if (status?.phase !== "Error") return undefined;
  const target = `devworkspace -n ${metadata.namespace} ${metadata.name}`;
  const command = metadata.deletionTimestamp
    ? `skip the operator's cleanup with \`kubectl patch ${target} --type=merge -p '{"metadata":{"finalizers":null}}'\``
    : `delete it with \`kubectl delete ${target}\``;
  return {
    code: "workspaces-error",
    object: `DevWorkspace ${metadata.namespace}/${metadata.name}`,
    cause: `it is in phase Error: ${status.message?.slice(0, 500) || "the operator gives no message"}`,
    next: `Fix that, or ${command}. Then run it again, which removes its files.`,
  };
}

export function devWorkspaces(client: Client, kind: Kind, namespace: string): WorkspaceSource {
  function workspaceOf(manifest: DevWorkspace): Workspace {
    const object = objectOf(kind, manifest);
    const phase = manifest.status?.phase ?? "";
    const live = manifest.spec?.started ? "running" : STOPPED_PHASES.includes(phase) ? "stopped" : "stopping";
    const state = object.terminating ? "deleting" : live;
    const attributes = manifest.spec?.template?.attributes ?? {};
    return {
      id: idOf(manifest),
      name: object.name,
      state,
      status: object.terminating ? `held by ${object.finalizers.join(", ")}` : phase || "new",
      failure: failureOf(manifest),
      hasNoSharedFolder: ["per-workspace", "ephemeral"].includes(attributes[STORAGE_TYPE] ?? ""),
      operatorConfig: attributes[OPERATOR_CONFIG],
      async refresh() {
        const now = await read<DevWorkspace>(client, object);
        return now?.metadata.uid === object.uid ? workspaceOf(now) : undefined;
      },
      async stop() {
        await patch(client, object, [{ op: "add", path: "/spec/started", value: false }]).catch((error: unknown) => {
          if (!hasStatus(error, 409)) throw error;
        });
      },
      remove: () => remove(client, object),
    };
  }

  return {
    claim: DEVWORKSPACE_CLAIM,
    async list() {
      const found: Workspace[] = [];
      let isComplete = false;
      for await (const { items, metadata } of pagesOf<DevWorkspace>(client, kind, { namespace, whole: true })) {
        found.push(...(items ?? []).map(workspaceOf));
        isComplete = items !== undefined && !metadata.continue;
      }
      // `pagesOf` ends silently on a 404, which may come from a gateway.
      if (!isComplete) throw incomplete("the server didn't give its last page");
      return found;
    },
  };
}
