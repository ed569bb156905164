import type { Provider } from "../../core/provider/provider.js";
import { inspect } from "./inspect.js";
import { prepare } from "./prepare.js";

export const provider: Provider = { apiVersion: 2, name: "keycloak", phase: "services", inspect, prepare };
