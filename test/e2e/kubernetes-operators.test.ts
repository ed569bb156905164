// What a delete takes along, and what a drain pauses, beside scripted operators. Their CRDs need a cluster of their own.
import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import { execa } from "execa";
import { drain } from "../../src/index.js";
import * as k from "../support/kube.js";
import { chartOf, clusterOwner, declarer } from "../support/kube-stacks.js";
import {
  application,
  CASCADE,
  finalizing,
  healing,
  kustomization,
  loop,
  pruning,
  stopOperators,
  terminating,
} from "../support/operators.js";
import { startCluster, testServers } from "../support/servers.js";
import { blockers, createWorld, removeWorlds } from "../support/world.js";

const HERE = "https://kubernetes.default.svc";
const HOLD = "example.com/hold";
const annotated = (manifest, annotations) => ({ ...manifest, metadata: { ...manifest.metadata, annotations } });
const said = (lines, pattern) =>
  lines.find((line) => pattern.test(line)) ?? assert.fail(`${pattern} in:\n${lines.join("\n")}`);

describe("beside operators", function () {
  this.timeout(240_000);
  let cluster, api;

  const run = (namespaces, options = {}) => drain({ namespaces, kubeconfig: cluster.kubeconfig, env: {}, ...options });
  const syncs = async (app) => (await api.get(app)).spec.syncPolicy.automated !== undefined;
  const isAsDeclared = async (it) => {
    const { spec, metadata } = await api.get(it);
    assert.deepEqual([spec, metadata.annotations], [JSON.parse(JSON.stringify(it.spec)), undefined], metadata.name);
  };
  /** Runs the command that ends a warning. */
  async function follow(warning) {
    const env = { ...(await testServers()).env, KUBECONFIG: cluster.kubeconfigPath };
    await execa("sh", ["-c", warning.slice(warning.indexOf("kubectl "))], { env, extendEnv: false });
  }

  before(async () => {
    cluster = await startCluster({ controllers: true });
    api = k.kubeApi(cluster);
    const approved = { "api-approved.kubernetes.io": "unapproved, for a test" };
    const definitions = [
      ...["Application", "ApplicationSet"].map((kind) => k.crd("argoproj.io", kind, { versions: ["v1alpha1"] })),
      ...["Gateway", "HTTPRoute"].map((kind) => annotated(k.crd("gateway.networking.k8s.io", kind), approved)),
      ...["NodePool", "NodeClaim"].map((kind) => k.crd("karpenter.sh", kind, { scope: "Cluster" })),
      k.crd("kustomize.toolkit.fluxcd.io", "Kustomization"),
      k.crd("pulumi.com", "Stack"),
      k.crd("cluster.x-k8s.io", "Cluster"),
      k.crd("infra.contrib.fluxcd.io", "Terraform"),
      k.crd("rds.services.k8s.aws", "DBInstance"),
      k.crd("example.com", "Shop"),
      k.namespace("gitops"),
    ];
    await Promise.all(definitions.map((it) => api.create(it)));
  });
  afterEach(stopOperators);
  after(async () => {
    await cluster?.stop();
    await removeWorlds();
  });

  it("refuses to delete someone's object whose controller would wipe what lies elsewhere, until forced", async () => {
    const custom = (apiVersion, kind, name, spec) => k.object(apiVersion, kind, "team", name, { spec });
    const database = (name) => k.object("rds.services.k8s.aws/v1", "DBInstance", "team", name);
    const orders = k.configMap("default", "orders");
    const child = k.held(
      application("gitops", "child", { server: HERE }, [
        { ...database("main"), metadata: { namespace: "default", name: "main" } },
      ]),
      CASCADE,
    );
    const remote = k.held(application("team", "remote", { server: "https://other.invalid" }, [orders]), CASCADE);
    const flux = kustomization("team", "flux", [orders], { kubeConfig: { secretRef: { name: "other" } } });
    const credentials = k.held(k.object("v1", "Secret", "team", "other"), HOLD);
    const harmful = [
      remote,
      flux,
      k.held(application("team", "parent", { server: HERE }, [child]), CASCADE),
      custom("pulumi.com/v1", "Stack", "network", { stack: "acme/network/prod", destroyOnFinalize: true }),
      custom("infra.contrib.fluxcd.io/v1", "Terraform", "vpc", { destroyResourcesOnDeletion: true }),
      k.held(custom("cluster.x-k8s.io/v1", "Cluster", "edge"), "cluster.cluster.x-k8s.io"),
      k.held(custom("example.com/v1", "Shop", "graph"), "kro.run/finalizer"),
    ];
    const harmless = [
      application("team", "orphaning", { server: "https://other.invalid" }, [orders]),
      k.held(application("team", "inside", { server: HERE }, [k.configMap("team", "settings")]), CASCADE),
      custom("pulumi.com/v1", "Stack", "kept", { stack: "acme/network/dev" }),
      annotated(database("retained"), { "services.k8s.aws/deletion-policy": "retain" }),
    ];
    await api.create(k.namespace("team"), child, credentials, ...harmful, ...harmless);

    const refused = await run(["team"]);
    const found = refused.blockers.map(({ object, force, cause }) => `${object} (${force}): ${cause}`).sort();
    const expected = [
      /^Application gitops\/child \(data\): .*cloud resources behind DBInstance default\/main/,
      /^Application gitops\/child \(foreign\): .*DBInstance default\/main/,
      /^Application team\/parent \(foreign\): .*Application gitops\/child/,
      /^Application team\/remote \(foreign\): .*ConfigMap default\/orders, in cluster https:\/\/other.invalid/,
      /^Cluster team\/edge \(data\): .*the cluster edge and its machines/,
      /^Kustomization team\/flux \(foreign\): .*ConfigMap default\/orders, in the cluster that Secret team\/other/,
      /^Shop team\/graph \(data\): .*resource graph/,
      /^Stack team\/network \(data\): .*acme\/network\/prod/,
      /^Terraform team\/vpc \(data\): .*Terraform state/,
    ];
    assert.equal(found.length, expected.length, found.join("\n"));
    expected.forEach((pattern, index) => assert.match(found[index], pattern));
    said(refused.steps, /^let Application team\/remote delete ConfigMap default\/orders/);
    for (const it of harmful) assert.ok(await api.intact(it));

    for (const it of harmful.filter(({ metadata }) => metadata.finalizers))
      finalizing(api, it, it.metadata.finalizers[0]);
    // The credentials are in use for as long as Flux has to clean up.
    finalizing(api, credentials, HOLD, { before: async () => assert.ok(!(await api.exists(flux))) });
    const forced = await run(["team"], { force: ["foreign", "data"], resourceTimeout: "60s" });
    assert.deepEqual([forced.blockers, forced.forced.length], [[], expected.length]);
    assert.equal(await api.exists(k.namespace("team")), false);
    await api.patch(child, { metadata: { finalizers: null } });
    await api.remove(child);
  });

  it("reads a namespace's deletion policy, and refuses a protected load balancer until that is lifted", async () => {
    const attributes = "service.beta.kubernetes.io/aws-load-balancer-attributes";
    const web = annotated(k.balancer("policies", "web"), { [attributes]: "deletion_protection.enabled=true" });
    const database = k.object("rds.services.k8s.aws/v1", "DBInstance", "policies", "retained");
    await api.create(
      annotated(k.namespace("policies"), { "rds.services.k8s.aws/deletion-policy": "retain" }),
      database,
      web,
    );
    const codes = async () => (await run(["policies"], { dryRun: true })).blockers.map(({ code }) => code);
    assert.deepEqual(await codes(), ["kubernetes-protected"]);
    await api.patch(web, {
      metadata: { finalizers: [HOLD], annotations: { [attributes]: "deletion_protection.enabled=false" } },
    });
    assert.deepEqual(await codes(), []);
    await api.patch(web, { metadata: { finalizers: null } });
    await Promise.all([web, database].map(api.remove));
  });

  describe("that sync into a namespace", () => {
    const ARN = "arn:aws:eks:us-east-1:123456789012:cluster/production";
    const [web, theirs] = [k.balancer("shop", "web"), k.configMap("default", "theirs")];
    const marked = annotated(k.configMap("shop", "marked"), {
      "argocd.argoproj.io/tracking-id": "private:/ConfigMap:shop/marked",
    });
    const shared = application("gitops", "shared", { name: ARN }, [web, theirs]);
    const named = application("gitops", "named", { name: "production" }, [web]);
    // Argo CD marks no CRD.
    const applied = [k.crd("example.com", "Shop"), marked];
    const byOtherAddress = application("gitops", "private", { server: "https://private.invalid" }, applied);
    const namesake = application("default", "private", { server: "https://remote.invalid" }, applied);
    for (const { status } of [byOtherAddress, namesake]) status.controllerNamespace = "gitops";
    const root = application("gitops", "root", { server: HERE }, [shared]);
    const flux = kustomization("gitops", "shared", [web, theirs]);
    const set = k.object("argoproj.io/v1alpha1", "ApplicationSet", "gitops", "all", { spec: {} });
    const onlyOurs = application(
      "gitops",
      "only-ours",
      { server: HERE, namespace: "shop" },
      [web],
      ["CreateNamespace=true"],
    );
    const elsewhere = application("gitops", "elsewhere", { name: "staging" }, [web]);
    const sharing = [shared, named, byOtherAddress, root, flux, set];
    const gateway = k.held(k.object("gateway.networking.k8s.io/v1", "Gateway", "shop", "public"), HOLD);
    const route = k.object("gateway.networking.k8s.io/v1", "HTTPRoute", "shop", "web");

    before(async () => {
      const secrets = Object.entries({
        [ARN]: cluster.server,
        production: HERE,
        staging: "https://staging.invalid",
      }).map(([name, server], index) =>
        k.object("v1", "Secret", "gitops", `cluster-${index}`, {
          metadata: { labels: { "argocd.argoproj.io/secret-type": "cluster" } },
          stringData: { name, server },
        }),
      );
      await api.create(
        k.namespace("shop"),
        ...secrets,
        web,
        marked,
        gateway,
        route,
        shared,
        byOtherAddress,
        root,
        flux,
      );
      await api.create(onlyOurs, elsewhere, namesake, k.ownedBy(named, await api.create(set)));
    });
    after(async () => {
      await api.patch(flux, { metadata: { finalizers: null } });
      await Promise.all([...sharing, onlyOurs, elsewhere, namesake].map(api.remove));
    });

    it("pauses them by address, name or ARN, and resumes all after a cancellation or a failure", async () => {
      const stop = new AbortController();
      const cancelled = run(["shop"], { signal: stop.signal });
      await k.until(async () => !(await api.intact(web)));
      const during = await Promise.all([shared, named, byOtherAddress, root, onlyOurs, elsewhere, namesake].map(syncs));
      const others = [
        (await api.get(flux)).spec.suspend,
        (await api.get(set)).spec.ignoreApplicationDifferences?.length,
      ];
      stop.abort();
      assert.equal((await cancelled).exitCode, 8);
      assert.deepEqual(
        [during, others],
        [
          [false, false, false, false, false, true, true],
          [true, 1],
        ],
      );
      for (const it of [...sharing, onlyOurs]) await isAsDeclared(it);

      assert.equal((await run(["shop"], { resourceTimeout: "1s" })).result, "failed");
      for (const it of [...sharing, onlyOurs]) await isAsDeclared(it);
    });

    it("deletes a route before its Gateway", async () => {
      assert.deepEqual([await api.exists(route), await api.exists(gateway)], [false, true]);
    });

    it("resumes what serves others once it is gone, and gives the command for what would only rebuild it", async () => {
      const healed = healing(api, shared, [web]);
      finalizing(api, web, k.BALANCER_FINALIZER);
      finalizing(api, gateway, HOLD, { delay: 1500 });
      await k.until(() => api.intact(web));
      const report = await run(["shop"]);
      assert.deepEqual([report.blockers, healed.length], [[], 1]);
      for (const it of sharing) await isAsDeclared(it);
      said(report.warnings, /^Application gitops\/shared was resumed.*may be rebuilt/);
      assert.equal(await syncs(onlyOurs), false);
      await follow(said(report.warnings, /^Application gitops\/only-ours stays suspended/));
      await isAsDeclared(onlyOurs);
    });
  });

  it("lets the stack's own Kustomization prune, and resumes after a kill that left the stack without objects", async () => {
    const world = await createWorld();
    const role = k.object("rbac.authorization.k8s.io/v1", "ClusterRole", undefined, "applied");
    const applied = [k.configMap("apps", "applied"), role];
    const { status, ...own } = kustomization("gitops", "own", applied);
    const shared = application("gitops", "platform", { server: HERE }, [
      k.configMap("apps", "a"),
      k.configMap("default", "b"),
    ]);
    const deployer = k.object("pulumi.com/v1", "Stack", "gitops", "apps", { spec: { stack: "organization/apps/dev" } });
    const unrelated = k.object("pulumi.com/v1", "Stack", "gitops", "prod", {
      spec: { stack: "organization/apps/prod" },
    });
    await world.up("apps", async () => {
      const declare = declarer({ kubeconfig: cluster.kubeconfig });
      declare(own, { dependsOn: declare(k.namespace("apps")) });
    });
    await api.patch(own, { status });
    await api.create(...applied, shared, deployer, unrelated);
    await world.configure({ components: { apps: {} } });
    pruning(api, own, applied);

    // Stops the process as it announces the step, and so before it can resume anything.
    const script = `
      const { destroy } = await import(${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)});
      const onEvent = ({ type, step }) => type === "step-start" && step.title.startsWith("resume") && process.kill(process.pid, "SIGKILL");
      await destroy({ config: { components: { apps: { project: "apps" } } }, stack: "dev", onEvent });`;
    const options = { cwd: world.dir, env: world.env, extendEnv: false, reject: false };
    const killed = await execa(process.execPath, ["--input-type=module", "-e", script], options);
    assert.equal(killed.signal, "SIGKILL", killed.stderr);
    assert.deepEqual(await Promise.all([own, role, k.namespace("apps")].map(api.exists)), [false, false, false]);
    assert.deepEqual(
      [(await world.state("apps")).filter(({ provider }) => provider), await syncs(shared)],
      [[], false],
    );

    const report = await world.destroy();
    assert.deepEqual([report.result, await world.state("apps")], ["succeeded", []]);
    for (const it of [shared, unrelated]) await isAsDeclared(it);
    assert.deepEqual((await api.get(deployer)).spec.prerequisites, [{ name: "paused-by-unwind" }]);
    await follow(said(report.components[0].warnings, /^Stack gitops\/apps stays suspended/));
    await isAsDeclared(deployer);
    await api.remove(shared);
  });

  describe("in a cluster that goes", () => {
    const shop = k.object("example.com/v1", "Shop", "default", "orders");
    const database = k.object("rds.services.k8s.aws/v1", "DBInstance", "default", "orders");
    const ingress = k.object("networking.k8s.io/v1", "Ingress", "default", "orders", {
      spec: { rules: [{ host: "orders.example.com" }, { host: "orders.example.org" }] },
    });
    const nodeClaim = (name, group) =>
      k.held(
        k.object("karpenter.sh/v1", "NodeClaim", undefined, name, { spec: { nodeClassRef: { group } } }),
        "karpenter.sh/termination",
      );
    const [machine, autoMode] = [nodeClaim("general", "karpenter.k8s.aws"), nodeClaim("auto", "eks.amazonaws.com")];
    const externalDns = (name, ...args) =>
      k.deployment("kube-system", name, {
        containers: [
          { name, image: "registry.k8s.io/external-dns/external-dns:v0.21.0", args: ["--source=ingress", ...args] },
        ],
      });
    const deleting = externalDns("deleting", "--domain-filter=example.com", "--interval=2s");
    const keeping = externalDns("keeping", "--domain-filter", "example.org", "--policy=upsert-only");
    const karpenter = k.deployment("kube-system", "karpenter");
    const seen = {};
    let refused, intact, report, terminated;

    before(async () => {
      const world = await createWorld();
      const hook = k.object("batch/v1", "Job", "gitops", "goodbye", {
        metadata: { annotations: { "helm.sh/hook": "pre-delete" } },
        spec: { template: { spec: { ...k.podSpec(), restartPolicy: "Never" } } },
      });
      const chart = await chartOf(world.dir, "hooked", [k.configMap("gitops", "hooked"), hook]);
      await world.up("apps", async () => {
        const declare = declarer({ kubeconfig: cluster.kubeconfig });
        for (const it of [karpenter, deleting]) declare(it);
        new k8s.helm.v3.Release("hooked", { chart, namespace: "gitops" }, { provider: declare.provider });
        return { owns: cluster.server };
      });
      await world.configure({ components: { apps: {} } });
      const owner = await api.create(shop);
      const pod = k.object("v1", "Pod", "default", "batch", { spec: k.podSpec() });
      await api.create(k.ownedBy(database, owner), k.ownedBy(ingress, owner), machine, autoMode, keeping);
      await api.create(annotated(pod, { "karpenter.sh/do-not-disrupt": "true" }));

      const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
      loop(async () => {
        for (const { metadata, status: now } of await api.list(k.object("v1", "Pod"))) {
          const it = k.object("v1", "Pod", metadata.namespace, metadata.name);
          if (now.phase !== "Pending") continue;
          // A hook's pod only runs while there is a node.
          if (metadata.namespace !== "gitops") await api.patch(it, { status }, "/status");
          else if (await api.intact(machine)) await api.patch(it, { status: { phase: "Succeeded" } }, "/status");
        }
      });
      await k.until(async () => (await api.get(deleting)).status.readyReplicas);
      let goneSince;
      loop(async () => {
        if (!(await api.exists(ingress))) goneSince ??= Date.now();
        if (Date.now() > goneSince + 2000 && (await api.intact(deleting))) seen.recordsDeleted = true;
      });
      terminated = terminating(api, machine, { workload: karpenter });

      refused = await world.destroy({ providers: [clusterOwner] });
      intact = await Promise.all([shop, database, ingress].map(api.intact));
      report = await world.destroy({ providers: [clusterOwner], force: ["data"], resourceTimeout: "60s" });
    });

    it("needs --force data for an owner that takes a database along, and plans the delete of that owner", async () => {
      const [{ object, cause, force }, ...others] = blockers(refused);
      assert.deepEqual([object, force, others, intact], ["DBInstance default/orders", "data", [], [true, true, true]]);
      assert.match(cause, /its owner Shop default\/orders has to be deleted/);
      said(
        refused.steps.flatMap(({ details = [] }) => details),
        /Shop default\/orders \(with Ingress default\/orders\)/,
      );
      assert.deepEqual([blockers(report), await api.exists(database)], [[], false]);
    });

    it("takes the nodes after a release's hook has run, past a pod that may not be disrupted", async () => {
      assert.deepEqual([terminated, await api.exists(k.configMap("gitops", "hooked"))], [["general"], false]);
    });

    it("leaves the nodes of EKS Auto Mode to EKS", async () => assert.ok(await api.intact(autoMode)));

    it("gives external-dns the time to delete its records, and names those that it never will", () => {
      assert.equal(seen.recordsDeleted, true);
      assert.deepEqual(report.components[0].leaks, [
        {
          object: "DNS records for orders.example.org",
          reason: "Deployment kube-system/keeping won't delete them: its policy is upsert-only",
        },
      ]);
    });
  });
});
