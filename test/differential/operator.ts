// Plays the operator that clears a copy's finalizers, a second after it has seen each delete.
import { setTimeout as sleep } from "node:timers/promises";
import { apis } from "./apis.js";
import { containerOf, finalizerOf, manifest } from "./manifests.js";
import { resourcesOf } from "./scenario.js";

/** Resolves to a function that stops it, and clears the finalizers that are left. */
export async function startOperator({ scenario, prefix }) {
  const held = resourcesOf(scenario).filter(({ finalizer }) => finalizer);
  const { kube } = await apis();
  // A replacement may have moved an object to a namespace with a longer name.
  const models = held.flatMap((it) =>
    ["", "-next"].map((suffix) => manifest(it.kind, "", containerOf(prefix, it) + suffix)),
  );

  async function clear(isDue) {
    for (const model of models) {
      for (const { metadata } of (await kube.list(model)).filter(isDue)) {
        const finalizers = metadata.finalizers?.filter((it) => it !== finalizerOf(prefix));
        await kube.patch(
          { ...model, metadata },
          { metadata: { finalizers, resourceVersion: metadata.resourceVersion } },
        );
      }
    }
  }

  let stopped = held.length === 0;
  const isDue = ({ metadata }) => Date.parse(metadata.deletionTimestamp) + 1000 < Date.now();
  const running = (async () => {
    for (; !stopped; await sleep(500)) await clear(isDue).catch(() => {});
  })();
  return async () => {
    stopped = true;
    await running;
    await clear(() => true).catch(() => {});
  };
}
