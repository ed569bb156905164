import assert from "node:assert/strict";
import { adviceOf } from "../differential/advice.js";
import { generate } from "../differential/generate.js";
import { judge } from "../differential/judge.js";
import { repair } from "../differential/repair.js";
import { KINDS, PROVIDERS, resourcesOf, SCARS, stackOf } from "../differential/scenario.js";
import { shrink } from "../differential/shrink.js";

const scenarios = Array.from({ length: 600 }, (_, seed) => generate(seed));
const sorted = (values) => [...new Set(values)].filter((it) => it !== undefined).sort();

describe("the differential run's generator", () => {
  it("gives a seed the same scenario each time, as JSON that needs no repair", () => {
    for (const [seed, scenario] of scenarios.slice(0, 100).entries()) {
      assert.deepEqual(JSON.parse(JSON.stringify(generate(seed))), scenario);
      assert.deepEqual(repair(scenario), scenario);
    }
  });

  it("refers only to resources that are deployed earlier", () => {
    for (const scenario of scenarios) {
      const earlier = [];
      for (const resource of resourcesOf(scenario)) {
        for (const key of ["in", "dependsOn", "parent", "deletedWith", "through", "calls", "group", "role"]) {
          assert.ok(!resource[key] || earlier.includes(resource[key]), JSON.stringify(resource));
        }
        assert.ok(!earlier.includes(resource.id));
        earlier.push(resource.id);
      }
      assert.ok((scenario.scars ?? []).every((scar) => stackOf(scenario, scar)));
    }
  });

  it("draws every kind, provider, option, set-up and scar", () => {
    const resources = scenarios.flatMap(resourcesOf);
    const stacks = scenarios.flatMap(({ stacks }) => stacks);
    const drawn = (items, key) => sorted(items.map((it) => it[key]));
    const scars = scenarios.flatMap(({ scars = [] }) => scars);
    assert.deepEqual(sorted(scenarios.map(({ stacks }) => stacks.length)), [1, 2, 3]);
    assert.deepEqual(drawn(resources, "kind"), sorted(Object.keys(KINDS)));
    assert.deepEqual(drawn(resources, "provider"), sorted(Object.values(PROVIDERS).flat()));
    assert.deepEqual(drawn(resources, "origin"), ["get", "import"]);
    assert.deepEqual(drawn(scars, "kind"), sorted(Object.keys(SCARS)));
    assert.deepEqual(drawn(stacks, "project"), ["inline", "stateOnly"]);
    assert.deepEqual(drawn(scenarios, "secrets"), [
      "emptyPassphrase",
      "kms",
      "passphraseFile",
      "relativePassphraseFile",
    ]);
    const options = ["dependsOn", "parent", "protect", "retainOnDelete", "deletedWith", "alias", "hook", "through"];
    for (const option of options) assert.notDeepEqual(drawn(resources, option), [], option);
    for (const key of ["backend", "backendPath", "backendFrom", "legacyLayout", "gzip", "ambientKubeconfig"]) {
      assert.notDeepEqual(drawn(scenarios, key), [], key);
    }
  });
});

describe("the differential run's shrinker", () => {
  const fails = (scenario) =>
    scenario.gzip === true &&
    resourcesOf(scenario).some(({ kind, retainOnDelete }) => kind === "configMap" && retainOnDelete);

  it("leaves only what the failure needs", async () => {
    const failing = scenarios.filter(fails);
    assert.ok(failing.length > 5);
    for (const scenario of failing) {
      const { stacks, ...setUp } = await shrink(scenario, async (candidate) => fails(candidate), 200);
      const [{ name, resources }] = stacks;
      assert.deepEqual(setUp, { gzip: true });
      assert.deepEqual(stacks, [
        { name, resources: [{ id: resources[0].id, kind: "configMap", retainOnDelete: true }] },
      ]);
    }
  });

  it("spends no more rounds than it is given", async () => {
    let tries = 0;
    assert.deepEqual(await shrink(scenarios[1], async () => ++tries < 0, 3), scenarios[1]);
    assert.equal(tries, 3);
  });
});

describe("the differential run's judge", () => {
  const [SPACE, OWN, KEPT] = ["Namespace namespace1", "ConfigMap outside/configmap2", "ConfigMap outside/configmap3"];
  const resources = [
    { id: "namespace1", kind: "namespace" },
    { id: "configmap2", kind: "configMap" },
    { id: "configmap3", kind: "configMap", retainOnDelete: true },
  ];
  const live = (...keys) => Object.fromEntries(keys.map((key) => [key, "uid"]));
  const before = live(SPACE, OWN, KEPT);
  const attempt = (result, more = {}) => ({
    result,
    exitCode: result === "succeeded" ? 0 : 1,
    forced: [],
    blockers: [],
    live: result === "refused" ? before : live(KEPT),
    isIntact: result === "refused",
    keptFiles: true,
    retained: [],
    leaks: [],
    notes: [],
    ...more,
  });

  /** The kinds of fault, where all that isn't given went right. */
  function faultsOf({ scars, plain, attempts = [attempt("succeeded")], ...unwind }) {
    const results = {
      before,
      plain: { finished: true, remedies: [], live: live(KEPT), hooks: [], ...plain },
      unwind: { attempts, live: live(KEPT), recorded: [], hooks: [], ...unwind },
    };
    return judge({ stacks: [{ name: "base", resources }], scars }, results).map(({ kind }) => kind);
  }

  it("passes the same result, and a refusal with all intact whose advice finishes", () => {
    assert.deepEqual(faultsOf({}), []);
    assert.deepEqual(faultsOf({ attempts: [attempt("refused"), attempt("succeeded")] }), []);
  });

  it("finds what is deleted or left beyond what plain Pulumi does", () => {
    assert.deepEqual(faultsOf({ live: {} }), ["deletes what Pulumi leaves"]);
    assert.deepEqual(faultsOf({ live: live(KEPT, OWN) }), [
      "exits 0 with a live resource",
      "leaves what Pulumi deletes",
    ]);
    assert.deepEqual(faultsOf({ recorded: ["urn"] }), ["leaves entries in a state"]);
    assert.deepEqual(faultsOf({ plain: { hooks: ["configmap2"] } }), ["skips a delete hook"]);
  });

  it("finds a forgotten resource even where plain Pulumi forgets it too", () => {
    const both = live(KEPT, OWN);
    assert.deepEqual(faultsOf({ live: both, plain: { live: both } }), ["exits 0 with a live resource"]);
    assert.deepEqual(
      faultsOf({ live: both, plain: { live: both }, attempts: [attempt("leaked", { leaks: ["it"] })] }),
      [],
    );
  });

  it("finds a report that the servers contradict", () => {
    const attempts = [attempt("succeeded", { retained: ["ConfigMap configmap3"] })];
    assert.deepEqual(faultsOf({ attempts }), []);
    assert.deepEqual(faultsOf({ attempts, live: {}, plain: { live: {} } }), ["calls a lost resource retained"]);
    assert.deepEqual(faultsOf({ attempts: [attempt("leaked", { leaks: ["it"] })] }), ["reports a leak that isn't one"]);
  });

  it("fails a refusal that changed something, or that has no way on", () => {
    const harmful = attempt("refused", { isIntact: false });
    assert.deepEqual(faultsOf({ attempts: [harmful, attempt("succeeded")] }), ["refuses after a change"]);
    assert.deepEqual(faultsOf({ attempts: [attempt("refused")] }), ["can't finish"]);
    assert.deepEqual(faultsOf({ attempts: [attempt("refused")], plain: { finished: false } }), []);
  });

  it("lets unwind stop halfway only where plain Pulumi does", () => {
    const attempts = [attempt("failed"), attempt("succeeded")];
    assert.deepEqual(faultsOf({ attempts }), ["stops halfway"]);
    assert.deepEqual(faultsOf({ attempts, plain: { remedies: ["refresh"] } }), []);
  });

  it("wants a force word for each lock or protection that stopped plain Pulumi", () => {
    const plain = { remedies: ["protected"] };
    const forced = attempt("succeeded", { forced: ["protected"] });
    const scars = [{ kind: "protectedLate", resource: "configmap2" }];
    assert.deepEqual(faultsOf({ plain: { remedies: ["locks"] } }), ["passes a guard"]);
    assert.deepEqual(faultsOf({ plain, attempts: [attempt("refused"), forced] }), []);
    assert.deepEqual(faultsOf({ plain, scars, attempts: [attempt("failed", { live: before }), forced] }), []);
    assert.deepEqual(faultsOf({ plain, scars, attempts: [attempt("failed"), forced] }), ["passes a guard"]);
  });

  it("lets an object that was made anew stay, but only after a refusal", () => {
    const remade = { scars: [{ kind: "remadeByHand", resource: "namespace1" }], live: live(KEPT, SPACE) };
    assert.deepEqual(faultsOf(remade), ["leaves what Pulumi deletes"]);
    assert.deepEqual(faultsOf({ ...remade, attempts: [attempt("refused"), attempt("succeeded")] }), []);
  });

  it("lets the drain remove a webhook, but only one that it names and that isn't retained", () => {
    const webhook = live("ValidatingWebhookConfiguration webhook1");
    const named = ["Removed webhook check.example.com of ValidatingWebhookConfiguration diff-webhook1"];
    const faultsWith = (options, notes) =>
      judge(
        { stacks: [{ name: "base", resources: [{ id: "webhook1", kind: "webhook", ...options }] }] },
        {
          before: webhook,
          plain: { finished: true, remedies: [], live: webhook, hooks: [] },
          unwind: { attempts: [attempt("succeeded", { notes })], live: {}, recorded: [], hooks: [] },
        },
      ).map(({ kind }) => kind);
    assert.deepEqual(faultsWith({ deletedWith: "namespace2" }, named), []);
    assert.deepEqual(faultsWith({ deletedWith: "namespace2" }, []), ["deletes what Pulumi leaves"]);
    assert.deepEqual(faultsWith({ retainOnDelete: true }, named), ["deletes what Pulumi leaves"]);
  });

  it("reads a command out of a next step, and finds none in a dead end", () => {
    assert.deepEqual(adviceOf({ next: "`pulumi state delete 'urn:a b'` leaves it alone." }), {
      pulumi: ["state", "delete", "urn:a b"],
    });
    assert.equal(adviceOf({ next: "Ask someone." }), undefined);
  });
});
