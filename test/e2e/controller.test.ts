// The controller as its chart installs it: two replicas, under their own ServiceAccount, on a cluster of their own.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as keycloak from "@pulumi/keycloak";
import { parse, parseAllDocuments } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { freePort } from "../../lab/servers/network.js";
import { custom, GROUP, HOME, policy, refTo, script, sideBySide, startHome } from "../support/controller.js";
import { keycloakAdmin, keycloakProvider } from "../support/keycloak.js";
import * as k from "../support/kube.js";
import { application, finalizing, stopOperators } from "../support/operators.js";
import { createWorld, removeWorlds, unique } from "../support/world.js";

const OPERATOR = `${GROUP}/operator`;
const finalizerFor = (name) => `teardown.pulumi-unwind.dev/${name}`;
const deleting = (manifest) => ({ name: `delete-${manifest.metadata.name}`, delete: refTo(manifest) });
const labelled = (labels) => ({ metadata: { labels } });

describe("the controller", () => {
  let home, api, world, admin;
  const finalizersOf = async (manifest, on = api) => (await on.get(manifest)).metadata.finalizers ?? [];
  const gone = (manifest, on = api) => k.until(async () => !(await on.exists(manifest)), 90_000);
  const letGo = (manifest) => api.patch(manifest, { metadata: { finalizers: null } });

  /** An armed policy that deletes one ConfigMap when another is deleted. */
  async function simple(name, spec = {}) {
    const [trigger, target] = [k.configMap("default", `${name}-trigger`), k.configMap("default", `${name}-target`)];
    const made = policy(name, { trigger: refTo(trigger), steps: [deleting(target)], ...spec });
    await api.create(trigger, target, made);
    if (!spec.dryRun) await home.reaches(made, spec.suspend ? "Suspended" : "Armed");
    return { trigger, target, made };
  }

  const hasEvent = (made, pattern) => k.until(async () => pattern.test(await home.events(made)), 90_000);
  const degradedOf = async (made) => (await api.get(made)).status.conditions.find(({ type }) => type === "Degraded");

  /** A Pulumi environment of one realm, and the Secret and ConfigMap by which a Job reaches it. */
  async function environment(name) {
    const realm = admin.realmName();
    await world.up(name, async () => {
      new keycloak.Realm("realm", { realm }, { provider: keycloakProvider(world.servers) });
    });
    const { PULUMI_BACKEND_URL, PULUMI_CONFIG_PASSPHRASE } = world.env;
    await api.create(
      k.object("v1", "Secret", HOME, `${name}-pulumi`, {
        stringData: { PULUMI_BACKEND_URL, PULUMI_CONFIG_PASSPHRASE },
      }),
      k.object("v1", "ConfigMap", HOME, `${name}-unwind`, {
        data: { "unwind.yaml": `components: { ${name}: { project: ${name} } }` },
      }),
    );
    return realm;
  }

  before(async () => {
    [home, world, admin] = await Promise.all([startHome(), createWorld(), keycloakAdmin()]);
    api = home.api;
    await home.install();
    await api.create(
      k.crd(GROUP, "Tenant"),
      k.crd(GROUP, "Product"),
      k.crd("argoproj.io", "Application", { versions: ["v1alpha1"] }),
    );
  });
  after(async () => {
    await stopOperators();
    await Promise.all([home?.stop(), admin?.cleanUp(), removeWorlds()]);
  });

  describe("with many policies at once", () =>
    sideBySide({
      async "arms the example once its CRD, trigger and requirement exist, and runs it when the trigger is deleted"() {
        const made = parse(await readFile(join(ROOT, "examples/teardown-policy.yaml"), "utf8"));
        await api.create(made);
        await home.reaches(made, "Waiting", /Installation shop\/main to exist, Provider cloud to exist/);
        const trigger = k.held(custom("Installation", "shop", "main"), OPERATOR);
        const [provider, operator] = [custom("Provider", undefined, "cloud"), k.deployment("shop", "operator")];
        const tenant = k.held(
          custom("Tenant", "default", "acme", labelled({ "app.kubernetes.io/part-of": "shop" })),
          OPERATOR,
        );
        const unrelated = custom("Tenant", "default", "unrelated", labelled({ "app.kubernetes.io/part-of": "bank" }));
        const loadBalancer = k.balancer("shop-data", "web");
        await api.create(k.crd(GROUP, "Installation"), k.crd(GROUP, "Provider", { scope: "Cluster" }));
        await api.create(
          k.namespace("shop"),
          k.namespace("shop-data"),
          operator,
          trigger,
          provider,
          tenant,
          unrelated,
          loadBalancer,
        );
        await home.reaches(made, "Waiting", /^Waiting for Provider cloud to be Healthy/);
        assert.deepEqual(await finalizersOf(trigger), [OPERATOR]);
        await api.patch(provider, { status: { conditions: [{ type: "Healthy", status: "True" }] } });
        await home.reaches(made, "Armed");
        assert.deepEqual(await finalizersOf(trigger), [OPERATOR, finalizerFor("shop")]);

        const realm = await environment("shop");
        const tenants = finalizing(api, tenant, OPERATOR, { workload: operator });
        const loadBalancers = finalizing(api, loadBalancer, k.BALANCER_FINALIZER);
        const installations = finalizing(api, trigger, OPERATOR, { workload: operator, delay: 3000 });
        await api.remove(provider);
        await api.remove(trigger);
        const { run, conditions } = await home.reaches(made, "Completed", /./, 180_000);

        assert.deepEqual([tenants, loadBalancers, installations], [["acme"], ["web"], ["main"]]);
        for (const it of [trigger, tenant, k.namespace("shop"), k.namespace("shop-data")])
          assert.equal(await api.exists(it), false);
        assert.deepEqual([await admin.hasRealm(realm), await api.intact(unrelated)], [false, true]);
        assert.deepEqual(
          run.steps.map(({ name }) => name),
          ["tenants", "script", "namespaces", "cloud"],
        );
        run.steps.slice(1).forEach(({ startedAt }, index) => assert.ok(startedAt >= run.steps[index].finishedAt));
        assert.deepEqual(
          conditions.map(({ type, status }) => `${type}=${status}`),
          ["Armed=False", "Blocked=False", "Completed=True"],
        );
        const jobs = (await api.list(k.object("batch/v1", "Job", HOME))).filter((it) =>
          /^shop-/.test(it.metadata.name),
        );
        assert.deepEqual(
          jobs.map(({ spec }) => spec.ttlSecondsAfterFinished),
          [86_400, 86_400],
        );
        const logs = await home.tool("kubectl", ["logs", "-n", HOME, `job/${jobs[1].metadata.name}`]);
        assert.equal(logs.stdout, "cleaning up after main");
        assert.match(
          (await home.tool("kubectl", ["get", "teardown", "shop"])).stdout,
          /shop +Installation +main +Completed/,
        );
      },

      async "works while the trigger's namespace terminates, names a dead operator's finalizer, and clears it only by force"() {
        const [space, leftover] = [k.namespace("stuck"), k.configMap("default", "stuck-leftover")];
        const trigger = k.held(custom("Product", "stuck", "main"), OPERATOR);
        const steps = [
          script("script", "true"),
          deleting(leftover),
          { name: "drain", drain: { namespaces: ["stuck"] } },
        ];
        const made = policy("stuck", { trigger: refTo(trigger), steps, finalizerGrace: "1s" });
        await api.create(space, trigger, leftover, made);
        await home.reaches(made, "Armed");
        await api.remove(space);

        const named =
          /Product stuck\/main: held by finalizer shop.example.com\/operator; .*its operator is probably gone/;
        await home.reaches(made, "Running", named);
        await k.until(async () => /Warning TriggerHeld: .*shop.example.com\/operator/.test(await home.events(made)));
        assert.deepEqual([await finalizersOf(trigger), await api.exists(leftover)], [[OPERATOR], false]);

        await api.patch(made, { spec: { force: ["finalizers"] } });
        const { run } = await home.reaches(made, "Completed");
        assert.equal(await api.exists(space), false);
        assert.match(run.notes.join(), /Forced \(finalizers\): skipped the cleanup of Product stuck\/main/);
        assert.match(await home.events(made), /Warning Forced: /);
      },

      async "holds the trigger while a job has failed, runs it again only when asked, and never forces another policy"() {
        const [runs, gate] = [join(world.dir, "failing-runs"), join(world.dir, "failing-gate")];
        const steps = [script("flaky", 'echo run >> "$1"; echo password; test -e "$2" || exit 3', runs, gate)];
        const { trigger, made } = await simple("failing", { steps });
        const forceful = policy("forceful", { trigger: refTo(trigger), force: ["finalizers"], finalizerGrace: "0s" });
        await api.create(forceful);
        await home.reaches(forceful, "Armed");
        await api.remove(trigger);

        const { message, conditions } = await home.reaches(
          made,
          "Blocked",
          /Step flaky: Job .* exit code 3.*\[policy-job]$/,
        );
        assert.doesNotMatch(message, /password/);
        assert.equal(conditions[1].reason, "PolicyJob");
        await home.reaches(forceful, "Running", /held by finalizer teardown.pulumi-unwind.dev\/failing/);
        await api.remove(made);
        await home.reaches(made, "Blocked");
        assert.deepEqual(
          [await finalizersOf(trigger), await readFile(runs, "utf8")],
          [[finalizerFor("failing")], "run\n"],
        );

        await writeFile(gate, "");
        await home.tool("kubectl", /`kubectl (delete [^`]*)`/.exec(message)[1].split(" "));
        await Promise.all([gone(trigger), gone(made)]);
        assert.equal(await readFile(runs, "utf8"), "run\nrun\n");
      },

      async "deleted on its own, a policy releases by default, and tears down when it says so"() {
        const [release, teardown] = await Promise.all([
          simple("release"),
          simple("teardown", { onPolicyDelete: "Teardown" }),
        ]);
        for (const { made, trigger } of [release, teardown]) {
          await api.remove(made);
          await gone(made);
          assert.deepEqual([await api.intact(trigger), await finalizersOf(trigger)], [true, []]);
        }
        assert.deepEqual([await api.intact(release.target), await api.exists(teardown.target)], [true, false]);
      },

      async "runs the steps when the policy is deleted just before its trigger"() {
        const all = await Promise.all([0, 50, 1000].map((delay) => simple(`race-${delay}`)));
        await Promise.all(
          [0, 50, 1000].map(async (delay, index) => {
            const { made, trigger, target } = all[index];
            await api.remove(made);
            await sleep(delay);
            await api.remove(trigger);
            await gone(made);
            assert.deepEqual([await api.exists(trigger), await api.exists(target)], [false, false], `${delay} ms`);
          }),
        );
      },

      async "outwaits its grace while the trigger's owner or namespace is being deleted"() {
        const owner = await api.create(k.namespace("late-space"), k.held(k.configMap("default", "owner"), OPERATOR));
        const triggers = [k.ownedBy(k.configMap("default", "owned"), owner), k.configMap("late-space", "inside")];
        const targets = [0, 1].map((index) => k.configMap("default", `parent-target-${index}`));
        const policies = triggers.map((it, index) =>
          policy(`parent-${index}`, { trigger: refTo(it), steps: [deleting(targets[index])], releaseGrace: "0s" }),
        );
        await api.create(...triggers, ...targets, ...policies);
        for (const made of policies) await home.reaches(made, "Armed");
        for (const it of [owner, k.namespace("late-space"), ...policies]) await api.remove(it);
        await home.reaches(
          policies[0],
          "Armed",
          /waits for ConfigMap default\/owned to go with ConfigMap default\/owner/,
        );
        await letGo(owner);
        await Promise.all(policies.map((made) => gone(made)));
        assert.deepEqual(await Promise.all(targets.map(api.exists)), [false, false]);
      },

      async "names a dead webhook that guards the trigger, with a command that removes it alone"() {
        const [trigger, target] = [k.held(k.configMap("guarded", "main"), OPERATOR), k.configMap("default", "guarded")];
        const spec = {
          trigger: refTo(trigger),
          steps: [deleting(target)],
          force: ["finalizers"],
          finalizerGrace: "0s",
        };
        const made = policy("guarded", spec);
        await api.create(k.namespace("guarded"), trigger, target, made);
        await home.reaches(made, "Armed");
        const dead = k.webhook("dead.example.com", "gone", "guarded");
        dead.rules[0].operations = ["UPDATE"];
        const hooks = k.object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", undefined, "shop", {
          webhooks: [dead, k.webhook("other.example.com", "gone", "elsewhere")],
        });
        await api.create(hooks);
        await k.until(() => api.patch(trigger, { data: { at: `${Date.now()}` } }).then(() => false, Boolean));
        await api.remove(trigger);

        const { message } = await home.reaches(made, "Blocked", /webhook "dead.example.com".*\[policy-webhook]$/);
        await home.follow(message);
        await home.reaches(made, "Completed");
        assert.deepEqual([await api.exists(trigger), await api.exists(target)], [false, false]);
        assert.deepEqual(
          (await api.get(hooks)).webhooks.map(({ name }) => name),
          ["other.example.com"],
        );
      },

      async "reports a misspelt kind and a wrong namespace when armed, and doesn't count that kind as cleaned"() {
        const tenant = custom("Tenant", "default", "misspelt");
        await api.create(tenant);
        const steps = (kind) => [
          { name: "place", delete: refTo(k.configMap("defualt", "misspelt")) },
          { name: "kind", delete: { ...refTo(tenant), kind } },
        ];
        const { trigger, made } = await simple("misspelt", { steps: steps("Tennant") });
        const { status, message } = await degradedOf(made);
        assert.equal(status, "True");
        assert.match(
          message,
          /Step place: there is no Namespace defualt. Step kind: .* no Tennant .*did you mean Tenant /,
        );
        await hasEvent(made, /Warning Misconfigured: Step kind/);

        await api.remove(trigger);
        await home.reaches(made, "Blocked", /Step kind: .*\[policy-unknown-kind]/);
        assert.deepEqual([await api.exists(trigger), await api.intact(tenant)], [true, true]);
        await api.patch(made, { spec: { steps: steps("Tenant") } });
        const { warnings } = await home.reaches(made, "Completed", /see status.warnings/);
        assert.deepEqual([await api.exists(tenant), warnings], [false, ["Step place: there is no Namespace defualt."]]);
        await hasEvent(made, /Warning NothingFound: Step place/);
      },

      async "counts a kind as cleaned if it was served, and its CRD has since been deleted"() {
        const [definition, coupon] = [k.crd(GROUP, "Coupon"), custom("Coupon", "default", "spring")];
        const { trigger, made } = await simple("coupons", { steps: [deleting(coupon)] });
        assert.ok(await degradedOf(made));
        await api.create(definition, coupon);
        await k.until(async () => !(await degradedOf(made)), 90_000);
        await api.remove(definition);
        await gone(definition);
        await api.remove(trigger);
        assert.equal((await home.reaches(made, "Completed", /It is armed again/)).warnings, undefined);
      },

      async "reports what a Job's pod lacks when armed, is blocked by it later, and goes on once it exists"() {
        const step = script("needy", 'test "$TOKEN" = given');
        const { spec } = step.job.template;
        spec.serviceAccountName = "needy";
        spec.containers[0].env = [{ name: "TOKEN", valueFrom: { secretKeyRef: { name: "needy", key: "token" } } }];
        const { trigger, made } = await simple("needy", { steps: [step] });
        assert.match((await degradedOf(made)).message, /no ServiceAccount unwind\/needy.*no Secret unwind\/needy/);
        const secret = k.object("v1", "Secret", HOME, "needy", { stringData: { tokn: "given" } });
        await api.create(secret);
        await hasEvent(made, /Warning Misconfigured: Step needy: there is no key token of Secret unwind\/needy/);

        await api.remove(trigger);
        await home.reaches(made, "Blocked", /its pod can't start: there is no ServiceAccount unwind\/needy/);
        await api.patch(secret, { stringData: { token: "given" } });
        await api.create(k.object("v1", "ServiceAccount", HOME, "needy"));
        await home.reaches(made, "Completed", /./, 180_000);
        assert.equal(await api.exists(trigger), false);
      },

      async "reports a trigger that is deleted while the policy waits, and doesn't pass an earlier run off as its"() {
        const needed = k.configMap("default", "missed-requirement");
        await api.create(needed);
        const { trigger, target, made } = await simple("missed", { requires: [refTo(needed)] });
        await api.remove(trigger);
        await home.reaches(made, "Completed");
        await api.remove(needed);
        await api.create(target, trigger);
        await home.reaches(made, "Waiting", /^Waiting for ConfigMap default\/missed-requirement to exist/);

        await api.remove(trigger);
        const { warnings } = await home.reaches(made, "Waiting", /missed-trigger to exist/);
        assert.match(warnings[0], /was deleted while the policy was not armed/);
        await hasEvent(made, /Warning TriggerMissed: .*missed-requirement/);
        assert.ok(await api.intact(target));
        const { metrics } = await home.leader();
        assert.match(metrics, /^unwind_controller_triggers_missed_total [1-9]/m);
        assert.match(metrics, /^unwind_controller_policy_armed{policy="missed",phase="Waiting"} 0$/m);
      },

      async "runs the example cleanup script with the account and rights that the example defines"() {
        const text = await readFile(join(ROOT, "examples/cleanup-script.yaml"), "utf8");
        const objects = parseAllDocuments(text.replace("namespace: shop,", "namespace: shared,")).map((it) =>
          it.toJS(),
        );
        const made = objects.at(-1);
        // The lab runs only our own image, so that gets the lab's kubectl.
        const env = [{ name: "PATH", value: world.env.PATH }];
        Object.assign(made.spec.steps[0].job.template.spec.containers[0], { image: "pulumi-unwind", env });
        const [trigger, ours, theirs] = ["installation", "ours", "theirs"].map((name) => k.configMap("shared", name));
        ours.metadata.labels = { owner: "shared" };
        await api.create(k.namespace("shared"), trigger, ours, theirs, ...objects);
        assert.equal((await home.reaches(made, "Armed")).warnings, undefined);
        await api.remove(trigger);
        await home.reaches(made, "Completed");
        assert.deepEqual([await api.exists(ours), await api.intact(theirs)], [false, true]);
      },

      async "lets the trigger go when a policy is removed by force"() {
        const { made, trigger, target } = await simple("removed", { suspend: true });
        await api.remove(trigger);
        await api.remove(made);
        await home.reaches(made, "Suspended", /is due/);
        await letGo(made);
        await gone(trigger);
        assert.ok(await api.intact(target));
      },

      async "a dry run holds and deletes nothing, and a suspended policy holds until it is resumed"() {
        const [dry, paused] = await Promise.all([simple("dry", { dryRun: true }), simple("paused", { suspend: true })]);
        const { plan } = await home.reaches(dry.made, "DryRun");
        assert.deepEqual(plan, ["delete-dry-target: delete ConfigMap default/dry-target"]);
        for (const { trigger } of [dry, paused]) await api.remove(trigger);
        await home.reaches(dry.made, "DryRun", /would wait for/);
        await home.reaches(paused.made, "Suspended", /is due/);
        const there = [dry.trigger, dry.target, paused.trigger, paused.target].map(api.exists);
        assert.deepEqual(await Promise.all(there), [false, true, true, true]);
        await api.patch(paused.made, { spec: { suspend: false } });
        await home.reaches(paused.made, "Completed");
        assert.deepEqual([await api.exists(paused.trigger), await api.exists(paused.target)], [false, false]);
      },

      async "ends an old teardown when a new trigger of the same name appears"() {
        const [slow, later] = [k.held(k.configMap("default", "slow"), OPERATOR), k.configMap("default", "later")];
        await api.create(slow, later);
        const { trigger, made } = await simple("again", { steps: [deleting(slow), deleting(later)] });
        await api.remove(trigger);
        await home.reaches(made, "Running", /ConfigMap default\/slow/);
        await letGo(trigger);
        await api.create(trigger);
        await home.reaches(made, "Armed");
        await letGo(slow);
        await api.patch(made, { spec: { timeout: "1h" } });
        await home.reaches(made, "Armed");
        assert.deepEqual([await api.intact(later), await finalizersOf(trigger)], [true, [finalizerFor("again")]]);
        assert.match(await home.events(made), /Warning TriggerLost/);
      },

      async "cleans up after a trigger that was being deleted before the policy came, and keeps to its time-out"() {
        const [trigger, target] = ["late", "late-target"].map((name) => k.held(k.configMap("default", name), OPERATOR));
        const made = policy("late", { trigger: refTo(trigger), steps: [deleting(target)], timeout: "4s" });
        await api.create(trigger, target);
        await api.remove(trigger);
        await api.create(made);
        await home.reaches(
          made,
          "Blocked",
          /out of time after 4s, waiting for ConfigMap default\/late-target.* Allow more with spec.timeout/,
        );
        await Promise.all([letGo(target), letGo(trigger)]);
        await home.reaches(made, "Completed");
      },

      async "warns that a Namespace's finalizer holds nothing inside, and holds the Namespace itself"() {
        const [space, inside] = [k.namespace("whole"), k.configMap("whole", "inside")];
        const gate = join(world.dir, "whole-gate");
        const made = policy("whole", {
          trigger: refTo(space),
          steps: [script("wait", 'until test -e "$1"; do sleep 0.2; done', gate)],
        });
        await api.create(space, inside, made);
        assert.match(
          (await home.reaches(made, "Armed")).warnings.join(),
          /doesn't hold what is inside it.*PreDelete hook/,
        );
        await api.remove(space);
        await k.until(async () => !(await api.get(space)).spec.finalizers, 90_000);
        assert.equal(await api.exists(inside), false);
        await writeFile(gate, "");
        await home.reaches(made, "Completed");
        assert.equal(await api.exists(space), false);
      },

      async "refuses to drain an object that manages a cloud resource, unless forced"() {
        const database = k.held(custom("Product", "data", "orders"), "finalizer.managedresource.crossplane.io");
        await api.create(k.namespace("data"), database);
        const { trigger, made } = await simple("data", { steps: [{ name: "drain", drain: { namespaces: ["data"] } }] });
        await api.remove(trigger);
        await home.reaches(
          made,
          "Blocked",
          /Product data\/orders: it stands for a cloud resource.*force: \[data] deletes it/,
        );
        assert.deepEqual([await api.intact(database), await api.intact(k.namespace("data"))], [true, true]);
        finalizing(api, database, database.metadata.finalizers[0]);
        await api.patch(made, { spec: { force: ["data"] } });
        await home.reaches(made, "Completed");
        assert.equal(await api.exists(k.namespace("data")), false);
      },

      async "says what is wrong with a policy before it holds anything"() {
        const trigger = k.configMap("default", "never-held");
        await api.create(trigger);
        const step = (it) => ({ steps: [{ name: "step", ...it }] });
        const own = { matchLabels: { "app.kubernetes.io/instance": "unwind" } };
        const cases = [
          [step({ drain: { namespaces: [HOME] } }), /Namespace unwind: the controller itself.*\[policy-self]/],
          [
            step({ delete: { apiVersion: "apps/v1", kind: "Deployment", allNamespaces: true, selector: own } }),
            /policy-self/,
          ],
          [{ trigger: refTo(k.namespace(HOME)) }, /policy-self/],
          [step({ drain: { namespaces: ["kube-system"] } }), /never deleted/],
          [
            step({ delete: { apiVersion: "v1", kind: "Configmap", namespace: "a", name: "b" } }),
            /Did you mean "ConfigMap"/,
          ],
          [step({ delete: { apiVersion: "v1", kind: "ConfigMap", name: "b" } }), /Give its namespace/],
          [
            step({ delete: refTo(k.object("v1", "Secret", "default", "b")) }),
            /cannot get resource "secrets".*policy-forbidden/,
          ],
          [step({ job: { template: { spec: { containers: [{ name: "a", imgae: "b" }] } } } }), /unknown field.*imgae/],
        ];
        for (const [index, [spec, message]] of cases.entries()) {
          const made = policy(`wrong-${index}`, { trigger: refTo(trigger), ...spec });
          await api.create(made);
          await home.reaches(made, "Blocked", message);
        }
        assert.deepEqual(await finalizersOf(trigger), []);
      },

      async "has the API server refuse a spec that is contradictory or too broad"() {
        const trigger = refTo(k.configMap("default", "absent"));
        const refused = (step, reason) =>
          assert.rejects(api.create(policy("refused", { trigger, steps: [step] })), reason);
        const target = { apiVersion: "v1", kind: "Namespace" };
        await refused({ name: "none" }, /exactly one of/);
        await refused({ name: "all", delete: target }, /either name or selector/);
        await refused({ name: "all", delete: { ...target, selector: { matchLabels: {} } } }, /would match everything/);
        await refused({ name: "up", delete: { ...target, name: ".." } }, /should match/);
        await refused({ name: "fleet", destroy: { stack: "pr-*", secretName: "a" } }, /should match/);
        await api.create(policy("fixed", { trigger }));
        await assert.rejects(api.patch(policy("fixed"), { spec: { trigger: { name: "other" } } }), /make a new policy/);
        await assert.rejects(
          api.patch(policy("fixed"), { spec: { kubeconfigSecretRef: { name: "a" } } }),
          /make a new policy/,
        );
      },

      async "cleans a second cluster, once its kubeconfig neither runs a command nor is dead"() {
        const { kube } = world.servers;
        const remote = k.kubeApi(kube);
        const [trigger, target] = [unique("trigger"), unique("target")].map((name) => k.configMap("default", name));
        const marker = join(world.dir, "plugin-ran");
        const secret = (kubeconfig) => k.object("v1", "Secret", HOME, "remote", { stringData: { kubeconfig } });
        const made = policy("remote", {
          trigger: refTo(trigger),
          steps: [deleting(target)],
          kubeconfigSecretRef: { name: "remote" },
        });
        await remote.create(trigger, target);
        await api.create(target, made);
        await home.reaches(made, "Blocked", /Secret unwind\/remote: it doesn't exist/);
        await api.create(secret(kube.kubeconfig.replace(/token: .*/, `exec: { command: touch, args: [${marker}] }`)));
        await home.reaches(made, "Blocked", /has exec, but a remote kubeconfig may not run commands/);
        assert.equal(existsSync(marker), false);
        await api.patch(
          secret(),
          secret(kube.kubeconfig.replace(kube.server, `https://127.0.0.1:${await freePort()}`)),
        );
        await home.reaches(made, "Blocked", /kubernetes-unreachable/);

        await api.patch(secret(), secret(kube.kubeconfig));
        await home.reaches(made, "Armed");
        await remote.remove(trigger);
        await home.reaches(made, "Completed");
        assert.deepEqual(
          [await remote.exists(trigger), await remote.exists(target), await api.intact(target)],
          [false, false, true],
        );
      },

      async "keeps a deleted policy whose cluster is unreachable, until that is forced"() {
        const { kube } = world.servers;
        const trigger = k.configMap("default", unique("trigger"));
        const secret = k.object("v1", "Secret", HOME, "lost", { stringData: { kubeconfig: kube.kubeconfig } });
        const made = policy("lost", { trigger: refTo(trigger), kubeconfigSecretRef: { name: "lost" } });
        await k.kubeApi(kube).create(trigger);
        await api.create(secret, made);
        await home.reaches(made, "Armed");
        await api.remove(secret);
        await api.remove(made);
        await home.reaches(made, "Blocked", /policy-kubeconfig/);
        await api.patch(made, { spec: { force: ["unreachable"] } });
        await gone(made);
        assert.match(await home.events(made), /Warning Forced: Forced \(unreachable\)/);
      },

      async "pauses an Application that syncs into a namespace that it drains, and resumes it afterwards"() {
        const [space, web] = [k.namespace("synced"), k.balancer("synced", "web")];
        const here = { server: "https://kubernetes.default.svc" };
        const shared = application("default", "shared", here, [web, k.configMap("default", "theirs")]);
        await api.create(space, web, shared);
        const { trigger, made } = await simple("resumes", { steps: [deleting(space)] });
        await api.remove(trigger);
        await k.until(async () => !(await api.intact(web)), 90_000);
        assert.equal((await api.get(shared)).spec.syncPolicy.automated, undefined);

        await letGo(web);
        const { run } = await home.reaches(made, "Completed");
        const { spec, metadata } = await api.get(shared);
        assert.deepEqual(
          [spec.syncPolicy, metadata.annotations, await api.exists(space)],
          [{ automated: { selfHeal: true } }, undefined, false],
        );
        // Once the namespace is gone, another policy's drain may be the one that resumes it, and notes that.
        assert.match(run.steps[0].notes.join("\n"), /Suspended Application default\/shared/);
      },

      async "a chart's pre-delete hook drains a namespace, without the controller"() {
        const loadBalancer = k.balancer("hooked", "web");
        await api.create(k.namespace("hooked"), loadBalancer);
        const cleaned = finalizing(api, loadBalancer, k.BALANCER_FINALIZER);
        const values = {
          args: ["drain", "--namespace", "hooked", "--yes"],
          rules: [
            { apiGroups: [""], resources: ["namespaces", "services"], verbs: ["get", "list", "watch", "delete"] },
          ],
        };
        const place = ["--namespace", `${HOME}-hook`];
        await home.tool(
          "helm",
          ["install", "product", "deploy/hooks/helm", ...place, "--create-namespace", "-f", "-"],
          {
            input: JSON.stringify(values),
          },
        );
        assert.ok(await api.intact(loadBalancer));
        await home.tool("helm", ["uninstall", "product", ...place]);
        assert.deepEqual([cleaned, await api.exists(k.namespace("hooked"))], [["web"], false]);
      },
    }));

  describe("as a deployment", () => {
    it("serves health and metrics, logs JSON, and has no right to more than its values list", async () => {
      const { url, metrics, server } = await home.leader();
      for (const path of ["healthz", "readyz"]) assert.equal((await fetch(`${url}/${path}`)).status, 200);
      assert.match(metrics, /^unwind_controller_policies{phase="Blocked"} [1-9]/m);
      assert.match(metrics, /^unwind_controller_errors_total{code="policy-self"} [1-9]/m);
      const log = await readFile(server.log, "utf8");
      assert.ok(
        log
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line))
          .every(({ level, time, msg }) => level && time && msg),
      );
      assert.ok(!log.includes(world.servers.kube.token));
      for (const right of [
        "get secrets -n default",
        "create teardownpolicies",
        "get pods --subresource=exec",
        "create pods",
      ]) {
        const asked = ["auth", "can-i", ...right.split(" "), `--as=system:serviceaccount:${HOME}:unwind-controller`];
        assert.equal((await home.tool("kubectl", asked, { reject: false })).stdout, "no", right);
      }
    });

    it("keeps running when its uninstall hook is applied as a plain Job", async () => {
      const { trigger } = await simple("applied");
      const { stdout } = await home.tool("helm", ["template", "unwind", "deploy/chart", "--namespace", HOME]);
      const hook = parseAllDocuments(stdout)
        .map((it) => it.toJS())
        .find(({ kind }) => kind === "Job");
      await home.tool("kubectl", ["apply", "-f", "-"], { input: JSON.stringify(hook) });
      await k.until(async () => (await api.get(hook)).status.succeeded, 90_000);
      assert.equal((await api.get(k.deployment(HOME, "unwind-controller"))).spec.replicas, 2);
      assert.deepEqual(await finalizersOf(trigger), [finalizerFor("applied")]);
    });

    it("killed in each step, fails over to the other replica and runs no job twice", async () => {
      const realm = await environment("killed");
      const [runs, gate] = [join(world.dir, "killed-runs"), join(world.dir, "killed-gate")];
      const [target, inside] = [k.configMap("default", "killed"), k.configMap("killed", "inside")].map((it) =>
        k.held(it, OPERATOR),
      );
      await api.create(target, k.namespace("killed"), inside);
      const steps = [
        { ...deleting(target), name: "delete" },
        script("job", 'echo run >> "$1"; until test -e "$2"; do sleep 0.2; done', runs, gate),
        { name: "destroy", destroy: { stack: "dev", secretName: "killed-pulumi", configMapName: "killed-unwind" } },
        { name: "drain", drain: { namespaces: ["killed"] } },
      ];
      const { trigger, made } = await simple("killed", { steps });
      await api.remove(trigger);

      const goOn = {
        delete: () => letGo(target),
        job: () => writeFile(gate, ""),
        destroy: () => {},
        drain: () => letGo(inside),
      };
      for (const { name } of steps) {
        await home.reaches(made, "Running", new RegExp(`^Step ${name}: waiting`));
        const { server, pod } = await home.leader();
        process.kill(server.pid, "SIGKILL");
        await api.remove(pod);
        assert.deepEqual(await finalizersOf(trigger), [finalizerFor("killed")]);
        await goOn[name]();
      }
      await home.reaches(made, "Completed");
      assert.deepEqual(
        [await api.exists(trigger), await api.exists(k.namespace("killed")), await admin.hasRealm(realm)],
        [false, false, false],
      );
      assert.equal(await readFile(runs, "utf8"), "run\n");
      const pods = await api.list(k.object("v1", "Pod", HOME));
      assert.equal(pods.filter(({ metadata }) => metadata.name.startsWith("killed-")).length, 2);
      assert.equal((await home.replicas()).filter(({ leads }) => leads).length, 1);
    });

    it("is not uninstalled during a teardown, and otherwise leaves no finalizer behind", async () => {
      const [busy, idle] = await Promise.all([
        simple("busy", { suspend: true }),
        simple("idle", { onPolicyDelete: "Teardown" }),
      ]);
      const uninstall = () =>
        home.tool("helm", ["uninstall", "unwind", "--namespace", HOME], { reject: false, all: true });
      await api.remove(busy.trigger);
      const refused = await uninstall();
      assert.equal(refused.exitCode, 1);
      assert.match(refused.all, /TeardownPolicy busy: its teardown has not finished/);
      await api.patch(busy.made, { spec: { suspend: false } });
      await home.reaches(busy.made, "Completed");

      const { server } = await home.leader();
      const { exitCode, all } = await uninstall();
      assert.equal(exitCode, 0, all);
      assert.equal(server.exitCode, 0);
      const left = [...(await api.list(policy())), ...(await api.list(k.configMap("default")))];
      assert.deepEqual(
        left.flatMap(({ metadata }) => metadata.finalizers ?? []),
        [],
      );
      assert.deepEqual([await api.intact(idle.trigger), await api.intact(idle.target)], [true, true]);
      await home.reaches(idle.made, "Released");
    });

    it("arms a policy again when it is reinstalled, and tears nothing down when its CRD is deleted", async () => {
      const [trigger, target] = ["idle-trigger", "idle-target"].map((name) => k.configMap("default", name));
      await home.install();
      await home.reaches(policy("idle"), "Armed");
      await home.tool("kubectl", ["delete", "crd", "teardownpolicies.pulumi-unwind.dev", "--timeout=60s"]);
      assert.deepEqual([await api.intact(trigger), await api.intact(target)], [true, true]);
      assert.deepEqual(await finalizersOf(trigger), []);
    });
  });
});
