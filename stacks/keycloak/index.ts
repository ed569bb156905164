import * as keycloak from "@pulumi/keycloak";
import * as pulumi from "@pulumi/pulumi";
import { createClients } from "./clients";
import { settings } from "./config";
import { createPeople } from "./people";
import { waitForKeycloak } from "./wait";

const apps = new pulumi.StackReference("apps", { name: settings.appsStack });
const url = apps.requireOutput("keycloakUrl").apply(async (address: string) => {
  await waitForKeycloak(address, settings.waitSeconds);
  return address;
});
const provider = new keycloak.Provider("keycloak", {
  url,
  clientId: "admin-cli",
  // The default, 5 seconds, is less than a busy server needs to create or delete a realm.
  clientTimeout: 120,
  username: apps.requireOutput("keycloakAdminUsername"),
  password: apps.requireOutput("keycloakAdminPassword"),
});

const realm = new keycloak.Realm(
  "platform",
  { realm: apps.requireOutput("realm"), displayName: "Platform", accessTokenLifespan: "5m0s" },
  { provider },
);

createClients(
  {
    realmId: realm.id,
    grafana: {
      clientId: apps.requireOutput("grafanaClientId"),
      clientSecret: apps.requireOutput("grafanaClientSecret"),
      redirectUri: apps.requireOutput("grafanaRedirectUri"),
    },
    passwordGrant: settings.passwordGrant,
  },
  { provider },
);

export const passwords = createPeople(
  { realmId: realm.id, groups: settings.groups, users: settings.users },
  { provider },
);
export const issuer = pulumi.interpolate`${url}/realms/${realm.realm}`;
