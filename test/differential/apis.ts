// The servers' own APIs, through which a round looks, and does what people do by hand.
import { keycloakAdmin } from "../support/keycloak.js";
import { kubeApi } from "../support/kube.js";
import { testServers } from "../support/servers.js";

let shared;

export function apis() {
  shared ??= testServers().then(async ({ kube }) => ({ kube: kubeApi(kube), keycloak: (await keycloakAdmin()).call }));
  return shared;
}
