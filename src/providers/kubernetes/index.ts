import type { Provider } from "../../core/provider/provider.js";
import { kubeconfigsIn } from "./cluster-drain.js";
import { withDeleteTimeout } from "./helm.js";
import { inspect } from "./inspect.js";
import { prepare } from "./prepare.js";

export const provider: Provider = {
  apiVersion: 2,
  name: "kubernetes",
  phase: "kubernetes",
  appliesTo: (state) => kubeconfigsIn(state).length > 0,
  inspect,
  prepare,
  withDeleteTimeout,
};
