import type { Provider } from "../../core/provider/provider.js";
import { inspect } from "./inspect.js";
import { manifest } from "./manifest.js";
import { observe } from "./observe.js";
import { prepare } from "./prepare.js";
import { selectRelated } from "./related.js";

export const provider: Provider = {
  apiVersion: 2,
  name: manifest.name,
  packages: manifest.packages,
  phase: "services",
  inspect,
  prepare,
  observe,
  selectRelated,
};
