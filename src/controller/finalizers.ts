import { hasStatus, type Client } from "../kubernetes/client/client.js";
import { getObject, objectOf, patch, type KubeObject } from "../kubernetes/objects/objects.js";
import { POLICY, POLICY_FINALIZER, type Policy } from "./names.js";

const ATTEMPTS = 5;

/** Adds or removes one finalizer, without overwriting concurrent changes. Does nothing if the UID has changed. */
export async function setFinalizer(client: Client, object: KubeObject, finalizer: string, on: boolean): Promise<void> {
  const path = "/metadata/finalizers";
  let live: KubeObject | undefined = object;
  // Nothing can be added to an object that is being deleted.
  for (let attempt = 1; live?.uid === object.uid && !(on && live.terminating); attempt++) {
    const { finalizers } = live;
    if (finalizers.includes(finalizer) === on) return;
    try {
      await patch(client, live, [
        { op: "test", path, value: finalizers.length > 0 ? finalizers : null },
        { op: "add", path, value: on ? [...finalizers, finalizer] : finalizers.filter((it) => it !== finalizer) },
      ]);
      return;
    } catch (error) {
      if (!hasStatus(error, 409, 422) || attempt === ATTEMPTS) throw error;
      live = await getObject(client, object);
    }
  }
}

export const setPolicyFinalizer = (homeClient: Client, policy: Policy, on: boolean): Promise<void> =>
  setFinalizer(homeClient, objectOf(POLICY, policy), POLICY_FINALIZER, on);
