/**
 * Stages large or many stacks in a second, for the benchmark and the chaos run. Pulumi deploys one small stack of each
 * kind; copies of it get real objects through the servers' own APIs, and a state that records exactly those.
 */
import { randomUUID } from "node:crypto";
import { mkdir, mkdtemp, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as keycloak from "@pulumi/keycloak";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { LocalWorkspace } from "@pulumi/pulumi/automation/index.js";
import pLimit from "p-limit";
import { Agent, fetch } from "undici";
import type { Resource, State } from "../../src/core/state/state.js";
import type { TestServers } from "./servers.js";

type Template = Required<Pick<State, "resources">> & State;
type Json = Record<string, unknown> & { metadata?: { uid: string; deletionTimestamp?: string } };

export interface Place {
  readonly backendDir: string;
  readonly project: string;
  readonly stack?: string;
}

export interface Copy {
  /** Children of the realm or namespace. */
  readonly count: number;
  /** False for a stack that has the children, but not their container. */
  readonly owned?: boolean;
  /** Where its provider finds the server, if not directly. */
  readonly url?: string;
}

export const CHILD = "child";

export class Replicas {
  readonly #dispatcher: Agent;
  readonly #templates = new Map<string, Promise<Template>>();
  readonly #model = `model-${randomUUID().slice(0, 8)}`;

  constructor(readonly servers: TestServers) {
    this.#dispatcher = new Agent({ connect: { ca: servers.kube.ca }, headersTimeout: 0 });
  }

  /** Undefined for a 404. */
  async #call(url: string, token: string, method: string, body?: unknown): Promise<Json | undefined> {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const reply = await fetch(url, { method, headers, body: JSON.stringify(body), dispatcher: this.#dispatcher });
    const text = await reply.text();
    if (!reply.ok && reply.status !== 404) throw new Error(`${method} ${url}: ${reply.status} ${text}`);
    return reply.ok ? (JSON.parse(text || "{}") as Json) : undefined;
  }

  kube(method: string, path: string, body?: unknown): Promise<Json | undefined> {
    return this.api(method, `/api/v1/namespaces${path}`, body);
  }

  api(method: string, path: string, body?: unknown): Promise<Json | undefined> {
    return this.#call(this.servers.kube.server + path, this.servers.kube.token, method, body);
  }

  async keycloak(method: string, path: string, body?: unknown): Promise<Json | undefined> {
    const { url, username, password } = this.servers.keycloak;
    const form = new URLSearchParams({ grant_type: "password", client_id: "admin-cli", username, password });
    const login = await fetch(`${url}/realms/master/protocol/openid-connect/token`, { method: "POST", body: form });
    const { access_token: token } = (await login.json()) as { access_token: string };
    return this.#call(`${url}/admin/realms${path}`, token, method, body);
  }

  #template(kind: "realm" | "namespace"): Promise<Template> {
    const { env, kube, keycloak: admin } = this.servers;
    const name = this.#model;
    const program = (): Promise<void> => {
      if (kind === "realm") {
        const settings = {
          ...admin,
          password: pulumi.secret(admin.password),
          clientId: "admin-cli",
          clientTimeout: 120,
        };
        const provider = new keycloak.Provider("provider", settings);
        const realm = new keycloak.Realm("container", { realm: name }, { provider });
        new keycloak.Group(`${CHILD}-0`, { realmId: realm.id, name: `${CHILD}-0` }, { provider });
      } else {
        const provider = new k8s.Provider("provider", { kubeconfig: kube.kubeconfig });
        const namespace = new k8s.core.v1.Namespace("container", { metadata: { name } }, { provider }).metadata.name;
        new k8s.core.v1.ConfigMap(
          `${CHILD}-0`,
          { metadata: { name: `${CHILD}-0`, namespace }, data: { a: "b" } },
          { provider },
        );
      }
      return Promise.resolve();
    };
    const deploy = async (): Promise<Template> => {
      process.env.PATH = env.PATH;
      const workDir = await mkdtemp(join(env.PULUMI_HOME ?? tmpdir(), "..", "model-"));
      const envVars = { ...env, PULUMI_BACKEND_URL: `file://${workDir}` };
      const stack = await LocalWorkspace.createStack(
        { projectName: "model", stackName: "dev", program },
        { workDir, envVars },
      );
      await stack.up();
      await (kind === "realm" ? this.keycloak("DELETE", `/${name}`) : this.kube("DELETE", `/${name}`));
      const saved = await readFile(join(workDir, ".pulumi/stacks/model/dev.json"), "utf8");
      return (JSON.parse(saved) as { checkpoint: { latest: Template } }).checkpoint.latest;
    };
    if (!this.#templates.has(kind)) this.#templates.set(kind, deploy());
    return this.#templates.get(kind) as Promise<Template>;
  }

  /** Makes a realm with groups that have these ids. Its own id is its name, as the provider has it. */
  async makeRealm(name: string, groups: readonly string[]): Promise<void> {
    await this.keycloak("POST", "", {
      realm: name,
      id: name,
      groups: groups.map((id, index) => ({ id, name: `${CHILD}-${index}` })),
    });
  }

  /** Makes a namespace with ConfigMaps, and resolves to its UID and theirs. */
  async makeNamespace(name: string, count: number): Promise<string[]> {
    const namespace = await this.kube("POST", "", { metadata: { name } });
    const children = await pLimit(16).map(Array.from({ length: count }), (_, index) =>
      this.kube("POST", `/${name}/configmaps`, { metadata: { name: `${CHILD}-${index}` }, data: { a: "b" } }),
    );
    return [namespace, ...children].map((object) => object?.metadata?.uid ?? "");
  }

  /** Resolves to the realm's name. */
  async realm(place: Place, copy: Copy): Promise<string> {
    const name = `realm-${randomUUID().slice(0, 8)}`;
    const groups = Array.from({ length: copy.count }, () => randomUUID());
    const template = await this.#template("realm");
    await this.makeRealm(name, groups);
    const idOf = ({ id = "" }: Resource): string => id;
    await this.#write(template, place, {
      ...copy,
      name,
      ids: [name, ...groups],
      idOf,
      server: this.servers.keycloak.url,
    });
    return name;
  }

  /** Resolves to the namespace's name. */
  async namespace(place: Place, copy: Copy): Promise<string> {
    const name = `space-${randomUUID().slice(0, 8)}`;
    const template = await this.#template("namespace");
    const ids = await this.makeNamespace(name, copy.count);
    const idOf = ({ outputs }: Resource): string => (outputs as Json).metadata?.uid ?? "";
    await this.#write(template, place, { ...copy, name, ids, idOf, server: this.servers.kube.server });
    return name;
  }

  async #write(
    template: Template,
    { backendDir, project, stack = "dev" }: Place,
    copy: Copy & { name: string; ids: string[]; idOf: (resource: Resource) => string; server: string },
  ): Promise<void> {
    const { name, ids, idOf, server, url = server, owned = true } = copy;
    const [container, child] = ["container", `${CHILD}-0`].map((it) =>
      template.resources.find(({ urn }) => urn.endsWith(`::${it}`)),
    );
    if (!container || !child) throw new Error("The model stack lacks its container or its child.");
    const withId = (model: Resource, id = "", index = 0): Resource =>
      JSON.parse(
        JSON.stringify(model).replaceAll(idOf(model), id).replaceAll(`${CHILD}-0`, `${CHILD}-${index}`),
      ) as Resource;
    const loose = owned ? child : { ...child, dependencies: [], propertyDependencies: {} };
    const resources = [
      ...template.resources.filter((resource) => resource !== container && resource !== child),
      ...(owned ? [withId(container, ids[0])] : []),
      ...ids.slice(1).map((id, index) => withId(loose, id, index)),
    ];
    const text = JSON.stringify({
      version: 3,
      checkpoint: { stack: `organization/${project}/${stack}`, latest: { ...template, resources } },
    })
      .replaceAll("urn:pulumi:dev::model::", `urn:pulumi:${stack}::${project}::`)
      .replaceAll("Stack::model-dev", `Stack::${project}-${stack}`)
      .replaceAll(this.#model, name)
      .replaceAll(server, url);
    await mkdir(join(backendDir, ".pulumi/stacks", project), { recursive: true });
    await writeFile(join(backendDir, ".pulumi/meta.yaml"), "version: 1\n");
    await writeFile(join(backendDir, ".pulumi/stacks", project, `${stack}.json`), text);
  }
}
