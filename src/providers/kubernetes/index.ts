/**
 * The Kubernetes provider. `inspect.ts`, `prepare.ts` and `observe.ts` are its three entry points. They draw on:
 *
 * - `state/`: what a state records, and the order that follows from it. No I/O.
 * - `cluster/`: each provider resource's connection, and what the live cluster holds.
 * - `checks/`: what a destroy would harm or leave behind.
 * - `steps/`: the plan's steps. A namespace is deleted in `steps/delete-namespaces.ts`.
 */
import type { Provider } from "../../core/provider/provider.js";
import { withDeleteTimeout } from "./cluster/helm.js";
import { exposedAddresses } from "./exposed-addresses.js";
import { inspect } from "./inspect.js";
import { observe } from "./observe.js";
import { prepare } from "./prepare.js";
import { selectRelated } from "./state/related-entries.js";
import { kubeconfigsIn } from "./steps/drain-cluster.js";

export const provider: Provider = {
  apiVersion: 2,
  name: "kubernetes",
  phase: "kubernetes",
  appliesTo: (state) => kubeconfigsIn(state).length > 0,
  inspect,
  exposes: exposedAddresses,
  prepare,
  observe,
  selectRelated,
  withDeleteTimeout,
};
