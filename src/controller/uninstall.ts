/**
 * Whether the chart's pre-delete hook runs for an uninstall. `helm template | kubectl apply` creates it as an ordinary
 * Job at install time, and then it must not stop the controller.
 */
import type { Client } from "../kubernetes/client/client.js";
import { CONFIG_MAP, JOB, SECRET } from "../kubernetes/objects/kinds.js";
import { list, listObjects, type Manifest } from "../kubernetes/objects/objects.js";
import { ARGO_CD_TRACKING } from "./names.js";

export async function isUninstalling(client: Client, namespace: string, release: string): Promise<boolean> {
  // Helm marks its record of the release before it creates the hook. The record is a Secret or a ConfigMap.
  const record = { namespace, labelSelector: `owner=helm,name=${release},status=uninstalling` };
  for (const kind of [SECRET, CONFIG_MAP]) if ((await listObjects(client, kind, record)).length > 0) return true;

  // Argo CD keeps no such record, but it creates a pre-delete hook only when the Application is deleted.
  const labelSelector = `app.kubernetes.io/instance=${release},app.kubernetes.io/component=release`;
  const hooks = await list(client, JOB, { namespace, labelSelector }, (job: Manifest) => job.metadata.annotations);
  return hooks.some((it) => it[ARGO_CD_TRACKING] && it["helm.sh/hook"] === "pre-delete");
}
