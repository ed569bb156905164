/**
 * The Pulumi program of one stack of a scenario. It always runs inline, also for a folder project, which spares Node.js
 * a start. Resources are registered one after another, so two deploys fail at the same place.
 */
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { ROOT } from "../../lab/checkout.js";
import { bundle, containerOf, finalizerOf, manifest, nameOf, webhook } from "./manifests.js";
import { KINDS, resourceOf } from "./scenario.js";

/** A file whose provider may need a Service to reach it, as a database's roles do. */
const FILE_PROVIDER = `
const fs = require("node:fs");
const statusOf = ({ url, token, ca }) =>
  new Promise((resolve, reject) => {
    const options = { ca, headers: { authorization: "Bearer " + token } };
    require("node:https").get(url, options, (reply) => resolve(reply.resume().statusCode)).on("error", reject);
  });
exports.handler = () => ({
  async create(inputs) {
    fs.writeFileSync(inputs.path, "");
    return { id: inputs.path, outs: inputs };
  },
  async delete(path, { through }) {
    if (through && (await statusOf(through)) !== 200) throw new Error("The Service that leads here is gone");
    fs.rmSync(path, { force: true });
  },
});`;

/**
 * `copy` says where things are. `step` says which `up` this is: `{ first, scars }`. `makeByHand` is given on the first,
 * to make what a resource imports, reads or patches; it resolves to that object's id.
 */
export async function program(copy, stackName, step = {}, makeByHand = undefined) {
  // The SDKs are large, so each is loaded when it is needed, from the checkout whose Automation API runs the program.
  const load = createRequire(join(copy.checkout ?? ROOT, "package.json"));
  const pulumi = load("@pulumi/pulumi");
  const { scenario, prefix } = copy;
  const index = scenario.stacks.findIndex(({ name }) => name === stackName);
  const stack = scenario.stacks[index];
  const scarOn = (id) => step.scars?.find(({ resource }) => resource === id)?.kind;
  const settle = ({ urn }) => new Promise((resolve) => urn.apply(resolve));
  const made = new Map();
  const providers = new Map();

  function providerFor(server, resource) {
    const { provider: style = "inline" } = resource;
    if (style === "default") return undefined;
    const name = [server, style, style === "namespaced" && (resource.in ?? "outside")].filter(Boolean).join("-");
    const { kubeconfigs, keycloak } = copy;
    const settings = {
      kubernetes: {
        inline: { kubeconfig: kubeconfigs.inline },
        secret: { kubeconfig: pulumi.secret(kubeconfigs.inline) },
        file: { kubeconfig: kubeconfigs.path },
        relative: { kubeconfig: "./project.kubeconfig" },
        context: { kubeconfig: kubeconfigs.otherCurrent, context: "lab" },
        limited: { kubeconfig: kubeconfigs.limited },
        namespaced: { kubeconfig: kubeconfigs.inline, namespace: containerOf(prefix, resource) },
      },
      keycloak: {
        inline: keycloak,
        ambient: { clientTimeout: keycloak.clientTimeout },
        secret: { ...keycloak, url: pulumi.secret(keycloak.url) },
      },
    }[server][style];
    if (!providers.has(name)) providers.set(name, new (load(`@pulumi/${server}`).Provider)(name, settings ?? {}));
    return providers.get(name);
  }

  function optionsOf(resource) {
    const { id, protect, retainOnDelete, alias, hook } = resource;
    const mark = () => writeFileSync(join(copy.dir, "hooks", id), "");
    return {
      protect,
      retainOnDelete,
      parent: made.get(resource.parent),
      deletedWith: made.get(resource.deletedWith),
      dependsOn: [resource.dependsOn, resource.through].flatMap((it) => made.get(it) ?? []),
      aliases: alias && !step.first ? [{ name: `old-${id}` }] : undefined,
      hooks: hook ? { afterDelete: [new pulumi.ResourceHook(`after-${id}`, mark)] } : undefined,
      deleteBeforeReplace: scarOn(id) === "cutDeleteBeforeReplace" || undefined,
    };
  }

  function serviceOf(id) {
    return { namespace: containerOf(prefix, resourceOf(scenario, id)), name: id };
  }

  function declareKubernetes(resource, label, options, register) {
    const k8s = load("@pulumi/kubernetes");
    const suffix = { cutReplacement: "-next", cutDeleteBeforeReplace: "-INVALID!" }[scarOn(resource.id)] ?? "";
    const name = nameOf(prefix, resource) + suffix;
    const known = (!resource.byName && made.get(resource.in)?.metadata.name) || containerOf(prefix, resource);
    const namespace = resource.provider === "namespaced" ? undefined : known;
    if (resource.provider === "namespaced" && made.has(resource.in)) options.dependsOn.push(made.get(resource.in));
    const chart = join(copy.dir, "chart");
    switch (resource.kind) {
      case "release":
        return new k8s.helm.v3.Release(label, { name, namespace, chart, skipAwait: true }, options);
      case "chart":
        return new k8s.helm.v4.Chart(label, { name, namespace, chart }, options);
      case "configGroup":
        return new k8s.yaml.v2.ConfigGroup(label, { objs: bundle(name, namespace) }, options);
      case "patch":
        return new k8s.core.v1.ConfigMapPatch(label, { metadata: { name, namespace }, data: { patched: "" } }, options);
    }
    const args = resource.calls ? webhook(name, serviceOf(resource.calls)) : manifest(resource.kind, name, namespace);
    // An import takes over no field of another manager, and new data would replace the ConfigMap.
    if (resource.origin) delete args.data;
    if (resource.finalizer) args.metadata.finalizers = [finalizerOf(prefix)];
    if (resource.owner) {
      const { apiVersion, kind, metadata } = made.get(resource.owner);
      args.metadata.ownerReferences = [
        { apiVersion, kind, name: metadata.name, uid: metadata.uid, blockOwnerDeletion: true },
      ];
    }
    const group = args.apiVersion === "v1" ? "core" : args.apiVersion.split(/[./]/)[0];
    return register(k8s[group].v1[args.kind], args);
  }

  function declareKeycloak(resource, register) {
    const keycloak = load("@pulumi/keycloak");
    const name = nameOf(prefix, resource);
    if (resource.kind === "realm") return register(keycloak.Realm, { realm: name });
    const realmId = made.get(resource.in)?.realm ?? containerOf(prefix, resource);
    if (resource.kind !== "groupRoles") {
      return register(resource.kind === "group" ? keycloak.Group : keycloak.Role, { realmId, name });
    }
    const [group, role] = [made.get(resource.group), made.get(resource.role)];
    return register(keycloak.GroupRoles, { realmId, groupId: group.id, roleIds: [role.id] });
  }

  function declareFile({ id, through }, label, options) {
    const { server, token, ca } = copy.kube;
    const service = through && serviceOf(through);
    const way = service && { url: `${server}/api/v1/namespaces/${service.namespace}/services/${through}`, token, ca };
    const inputs = { __provider: FILE_PROVIDER, path: join(copy.dir, "files", id), through: way };
    return new pulumi.CustomResource("pulumi-nodejs:dynamic:Resource", label, inputs, options);
  }

  async function declare(resource) {
    const { id, kind, origin } = resource;
    const label = resource.alias && step.first ? `old-${id}` : id;
    const options = optionsOf(resource);
    if (kind === "component") return new pulumi.ComponentResource("example:index:Component", label, {}, options);
    if (kind === "file") return declareFile(resource, label, options);

    const server = KINDS[kind].server;
    options.provider = providerFor(server, resource);
    const existing = (origin || kind === "patch") && makeByHand ? await makeByHand(resource) : copy.handMade[id];
    const register = (Type, args) =>
      origin === "get"
        ? Type.get(label, existing, ...(server === "keycloak" ? [undefined] : []), options)
        : new Type(label, args, { ...options, import: origin && step.first ? existing : undefined });
    return server === "keycloak"
      ? declareKeycloak(resource, register)
      : declareKubernetes(resource, label, options, register);
  }

  if (stack.link === "reference") await settle(new pulumi.StackReference(copy.references[index - 1]));
  for (const resource of stack.resources) {
    made.set(resource.id, await declare(resource));
    await settle(made.get(resource.id));
  }

  if (step.scars?.some(({ kind }) => kind === "unreadyUp")) {
    // This Service is made, never gets endpoints, and so stays in the state with an error.
    const like = stack.resources.findLast(({ kind }) => KINDS[kind].server === "kubernetes");
    const provider = providerFor("kubernetes", { provider: like.provider === "default" ? "default" : "inline" });
    const metadata = { name: "unready", namespace: containerOf(prefix, like) };
    const args = { metadata, spec: { selector: { app: "none" }, ports: [{ port: 443 }] } };
    const options = { provider, dependsOn: made.get(like.id), customTimeouts: { create: "1s" } };
    await settle(new (load("@pulumi/kubernetes").core.v1.Service)("unready", args, options));
  }
  // Pulumi deletes what it has replaced only after the program has succeeded.
  if (step.scars?.length > 0) throw new pulumi.RunError("This update is meant to fail");
}
