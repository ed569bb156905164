import * as pulumi from "@pulumi/pulumi";

export interface User {
  username: string;
  email: string;
  firstName: string;
  lastName: string;
  groups: string[];
}

const config = new pulumi.Config();

export const settings = {
  appsStack: config.get("appsStack") ?? `${pulumi.getOrganization()}/platform-apps/${pulumi.getStack()}`,
  /** How long to wait for Keycloak to answer. Set 0 where it is reached through a proxy, which the wait doesn't use. */
  waitSeconds: config.getNumber("waitSeconds", { min: 0 }) ?? 600,
  /** Each group's realm roles. `workspace-admin` is for `unwind serve --admin-role`. */
  groups: config.getObject<Record<string, string[]>>("groups") ?? {
    operators: ["admin", "workspace-admin"],
    developers: ["editor"],
    guests: ["viewer"],
  },
  users: config.getObject<User[]>("users") ?? [],
  /** Lets the `cli` client trade a password for a token, which suits tests. People use its device flow. */
  passwordGrant: config.getBoolean("passwordGrant") ?? false,
};
