// Namespaces whose deletion an admission policy or a webhook denies. Each rule matches one namespace of its own.
import assert from "node:assert/strict";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { drain } from "../../src/index.js";
import * as k from "../support/kube.js";
import { declarer } from "../support/kube-stacks.js";
import { certificateChain, listen, stopServers } from "../support/network.js";
import { finalizing, stopOperators } from "../support/operators.js";
import { blockers, createWorld, removeWorlds, unique } from "../support/world.js";

const admission = (kind, name, more) => k.object("admissionregistration.k8s.io/v1", kind, undefined, name, more);
const rules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["DELETE"], resources: ["namespaces"] }];
const only = (space) => ({ matchLabels: { "kubernetes.io/metadata.name": space } });

/** Denies deleting the namespace until it has the label `disposable`. */
const policyFor = (space) => [
  admission("ValidatingAdmissionPolicy", `keep-${space}`, {
    spec: {
      matchConstraints: { resourceRules: rules, objectSelector: only(space) },
      validations: [{ expression: "'disposable' in oldObject.metadata.labels", message: "label it disposable first" }],
    },
  }),
  admission("ValidatingAdmissionPolicyBinding", `bind-${space}`, {
    spec: { policyName: `keep-${space}`, validationActions: ["Deny"] },
  }),
];

describe("a namespace whose deletion is denied", function () {
  this.timeout(120_000);
  const made = [];
  let world, api, kubeconfig;

  const run = (space, options) => drain({ namespaces: [space], kubeconfig, env: {}, ...options });
  /** The API server takes a moment to load a new rule. */
  const denialOf = (space) => k.until(async () => (await run(space, { dryRun: true })).blockers[0]);

  before(async () => {
    world = await createWorld();
    ({ kubeconfig } = world.servers.kube);
    api = k.kubeApi(world.servers.kube);
  });
  after(async () => {
    await Promise.all([...made.map(api.remove), stopOperators(), stopServers(), removeWorlds()]);
  });

  it("by someone's policy refuses the destroy with all intact, while the stack's own policy goes first", async () => {
    const [guarded, own] = [unique("guarded"), unique("own")];
    const [namespaces, web] = [[guarded, own].map(k.namespace), k.service(guarded, "web", "LoadBalancer")];
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig });
      for (const it of [...namespaces, ...policyFor(own)]) declare(it);
    });
    await world.configure({ components: { apps: {} } });
    await api.create(web, ...policyFor(guarded));
    made.push(...policyFor(guarded), ...policyFor(own));
    await Promise.all([guarded, own].map(denialOf));

    const [refusal, ...others] = blockers(await world.destroy());
    assert.deepEqual([refusal.code, refusal.object, others], ["kubernetes-delete-denied", `Namespace ${guarded}`, []]);
    assert.match(refusal.cause, /label it disposable first/);
    assert.deepEqual(await Promise.all([...namespaces, web].map(api.intact)), [true, true, true]);

    await api.patch(namespaces[0], { metadata: { labels: { disposable: "yes" } } });
    const report = await world.destroy({ resourceTimeout: "60s" });
    assert.deepEqual([report.result, blockers(report)], ["succeeded", []]);
    assert.deepEqual(await Promise.all(namespaces.map(api.exists)), [false, false]);
  });

  it("by a webhook that only objects to its contents is refused, and drained under force", async () => {
    const space = unique("hooked");
    const web = k.balancer(space, "web");
    const chain = await certificateChain(world.dir);
    const server = createServer(chain.identity, async (incoming, outgoing) => {
      const { apiVersion, kind, request } = await json(incoming);
      const response = { uid: request.uid, allowed: !(await api.exists(web)), status: { message: "it has a Service" } };
      outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
    });
    const clientConfig = { url: (await listen(server, "https")).url, caBundle: btoa(chain.root.cert) };
    const webhook = { ...k.webhook("empty.example.com", space, space), clientConfig, rules };
    const configuration = admission("ValidatingWebhookConfiguration", space, { webhooks: [webhook] });
    made.push(configuration);
    await api.create(k.namespace(space), web, configuration);
    finalizing(api, web, k.BALANCER_FINALIZER);

    const { cause, force } = await denialOf(space);
    assert.match(cause, /webhook "empty.example.com" denied the request: it has a Service/);
    assert.deepEqual([(await run(space)).result, await api.intact(web)], ["refused", true]);
    assert.deepEqual(
      [(await run(space, { force: [force] })).result, await api.exists(k.namespace(space))],
      ["succeeded", false],
    );
  });
});
