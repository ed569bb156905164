// `npm run lab -- service`: stages a user's workspaces in the lab, and calls `unwind serve` as a tenant service would.
import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "dotenv";
import { execa } from "execa";
import { decodeJwt } from "jose";
import { CLI } from "./checkout.js";
import type { CleanReply } from "../src/service/reply.js";
import { up } from "./cloud/control.js";
import { LabError } from "./errors.js";
import { selectedLab } from "./selection.js";
import { runUnwind } from "./unwind.js";

const DEV = ["--stack", "dev"];
const USER = "developer";
const NAMESPACE = `${USER}-che`;
const IDS = ["workspaceapi", "workspaceweb"];
const GROUP = "workspace.devfile.io";

/** No operator runs in the lab, so these never start. */
const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
const DEFINITION = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `devworkspaces.${GROUP}` },
  spec: {
    group: GROUP,
    scope: "Namespaced",
    names: { kind: "DevWorkspace", plural: "devworkspaces" },
    versions: [{ name: "v1alpha2", served: true, storage: true, schema }],
  },
};
const OBJECTS = [
  { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
  ...IDS.map((id) => ({
    apiVersion: `${GROUP}/v1alpha2`,
    kind: "DevWorkspace",
    metadata: { namespace: NAMESPACE, name: id },
    spec: { started: false },
    status: { devworkspaceId: id, phase: "Stopped" },
  })),
];

interface Realm {
  readonly issuer?: string;
  readonly passwords?: Record<string, string>;
}

async function signIn({ issuer, passwords }: Realm, username: string): Promise<string> {
  const form = { grant_type: "password", client_id: "cli", username, password: passwords?.[username] ?? "" };
  const reply = await fetch(`${issuer}/protocol/openid-connect/token`, {
    method: "POST",
    body: new URLSearchParams(form),
  });
  if (reply.ok) return ((await reply.json()) as { access_token: string }).access_token;
  throw new LabError(
    `${username} can't sign in (${reply.status}). Restore stacks/keycloak/Pulumi.dev.yaml, and deploy.`,
  );
}

/** Resolves to the exit code: 0 if each call had the status that it should. */
export async function tryService(): Promise<number> {
  const dir = await selectedLab(DEV);
  if (!dir) throw new LabError("This runs only in the lab, and unwind.yaml doesn't put dev there.");
  await up(dir);
  const env = parse(await readFile(join(dir, "env")));
  const kubectl = async (args: string, input?: object): Promise<string> =>
    (await execa("kubectl", args.split(" "), { env, input: JSON.stringify(input ?? {}) })).stdout;
  const project = join(dir, "../stacks/keycloak");
  async function readRealm(): Promise<Realm> {
    const args = ["stack", "output", "--json", "--show-secrets", ...DEV];
    const { failed, stdout } = await execa("pulumi", args, { env, cwd: project, reject: false });
    return failed ? {} : (JSON.parse(stdout) as Realm);
  }

  let realm = await readRealm();
  if (!realm.issuer) {
    const code = await runUnwind(["deploy", ...DEV, "--yes"]);
    if (code !== 0) return code;
    realm = await readRealm();
  }
  const tokens = { developer: await signIn(realm, USER), operator: await signIn(realm, "operator") };

  await kubectl("apply -f -", DEFINITION);
  await kubectl(`wait --for condition=Established crd/${DEFINITION.metadata.name}`);
  await kubectl("apply -f -", { apiVersion: "v1", kind: "List", items: OBJECTS });
  const volumes = join(dir, "workspace-volumes");
  for (const name of [...IDS, "workspaceorphan", "lost+found"]) {
    await mkdir(join(volumes, NAMESPACE, name), { recursive: true });
  }
  async function show(): Promise<void> {
    const workspaces = await kubectl(`get devworkspaces -n ${NAMESPACE} -o jsonpath={.items[*].metadata.name}`);
    console.log(`On disk: ${(await readdir(join(volumes, NAMESPACE))).join(" ")}`);
    console.log(`In the cluster: ${workspaces || "no workspace"}`);
  }

  const args = ["serve", "--issuer", String(realm.issuer), "--admin-role", "workspace-admin", "--port", "0"];
  args.push("--volume-dir", join(volumes, "{namespace}"));
  console.log(`$ unwind ${args.join(" ")}`);
  const service = execa(process.execPath, [CLI, ...args], { env, stderr: "inherit", reject: false });
  try {
    const first = await service.iterable()[Symbol.asyncIterator]().next();
    if (first.done) throw new LabError("The service didn't start.");
    const { url } = JSON.parse(first.value) as { url: string };
    await show();

    let code = 0;
    for (const [what, caller, namespace, query, expected] of [
      ["Another user's namespace", USER, "operator-che", "delete-all-workspaces=true", 403],
      ["The user's own orphans", USER, NAMESPACE, "delete-all-workspaces=false", 200],
      ["A dry run of a reset", USER, NAMESPACE, "delete-all-workspaces=true&dry-run=true", 200],
      ["The reset, by an administrator", "operator", NAMESPACE, "delete-all-workspaces=true", 200],
    ] as const) {
      const headers = {
        "X-Request-Id": randomUUID(),
        "X-Identity-Id": String(decodeJwt(tokens[USER]).sub),
        "X-User-Namespace": namespace,
        Authorization: `Bearer ${tokens[caller]}`,
      };
      const reply = await fetch(`${url}/cleanWorkspaces?${query}`, { headers });
      const { message, details } = (await reply.json()) as CleanReply;
      console.log(`\n${what}: GET /cleanWorkspaces?${query} as ${caller}, for ${namespace}`);
      console.log(`HTTP ${reply.status}\n${(message || details).trimEnd()}`);
      if (reply.status !== expected) code = 1;
    }
    console.log();
    await show();
    return code;
  } finally {
    service.kill();
    await service;
    await rm(volumes, { recursive: true });
    console.error("\nThe lab is running. `npm run lab -- down` stops it and keeps its data.");
  }
}
