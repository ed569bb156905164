// Providers written for version 0.1.0, which use every field of its interface, on real stacks.
import assert from "node:assert/strict";
import * as k8s from "@pulumi/kubernetes";
import { RandomPet } from "@pulumi/random";
import { status } from "../../src/index.js";
import * as k from "../support/kube.js";
import { blockers, createWorld, outcomes, removeWorlds, unique } from "../support/world.js";

const nameOf = ({ urn }) => urn.split("::").at(-1);
const urnOf = ({ state }, name) => state.resources.find((it) => nameOf(it) === name).urn;

describe("a provider of interface version 1", () => {
  after(removeWorlds);

  it("orders its steps, sees the other stacks, and shares volumes and limits", async () => {
    const world = await createWorld();
    const workload = k.configMap("default", unique("workload"));
    await world.up("app", async () => {
      const first = new RandomPet("first");
      new RandomPet("guarded", {}, { dependsOn: first });
      new RandomPet("dropped");
      new RandomPet("doomed", {}, { retainOnDelete: true });
      const provider = new k8s.Provider("k8s", { kubeconfig: world.servers.kube.kubeconfig });
      new k8s.core.v1.ConfigMap("workload", { metadata: workload.metadata }, { provider });
    });
    await world.up("sibling", async () => void new RandomPet("pet"));
    await world.configure({ components: { app: {}, sibling: {} } });

    const left = async () =>
      (await world.state("app"))
        .filter(({ type }) => !type.startsWith("pulumi:"))
        .map(nameOf)
        .sort();
    const log = [];
    const step = (title, fields, act) => ({
      kind: "wait",
      title,
      ...fields,
      async run(context) {
        log.push([title, await left()]);
        await act?.(context);
      },
    });
    const learnt = {};

    const pets = {
      name: "random",
      pass: 5,
      async inspect(_, { saw }) {
        saw({ id: "vol-1", retained: true });
        return { uses: [{ url: "https://pets.invalid", kind: "service", status: "alive", providers: [] }] };
      },
      async prepare(stack, { others }) {
        if (stack.component === "sibling") {
          const idle = { kind: "wait", run: async () => {} };
          return {
            steps: [
              { ...idle, title: "sibling's narrow step" },
              { ...idle, title: "sibling's wide step", wide: true },
            ],
          };
        }
        learnt.others = others.map(({ name, goes, state }) => [name, goes, nameOf(state.resources.at(-1))]);
        const drops = [urnOf(stack, "dropped")];
        return {
          doomed: [urnOf(stack, "doomed")],
          steps: [
            step("after first", { first: [urnOf(stack, "first")] }),
            step("guard", { guards: [urnOf(stack, "guarded")] }, async () => {
              learnt.deleteTimeout = (await world.state("app")).find(
                (it) => nameOf(it) === "first",
              ).customTimeouts.delete;
            }),
            step("drop", { kind: "container", drops }, ({ drop }) => drop(drops, "the test says so")),
          ],
        };
      },
      survey: async (_, { seen }) => ({ warnings: [`vol-1 is retained: ${seen("vol-1").retained}`] }),
      withDeleteTimeout: (resource, seconds) => ({ ...resource, customTimeouts: { delete: seconds * 2 } }),
    };
    // No state names this provider's package. Its pass lies between the one above and that of Kubernetes.
    const auditor = {
      name: "auditor",
      pass: 15,
      sees: ({ resources }) => resources.some((it) => nameOf(it) === "workload"),
      inspect: async () => ({}),
      async prepare(stack, { lowerPassFollows }) {
        learnt.lowerPassFollows = { ...learnt.lowerPassFollows, [stack.component]: lowerPassFollows };
        const audit = step("audit", { wide: true }, ({ seen, patience, finalizerGrace }) => {
          Object.assign(learnt, { retained: seen("vol-1").retained, unseen: seen("vol-2"), patience, finalizerGrace });
        });
        return { steps: [audit] };
      },
    };
    const providers = [auditor, pets];

    const config = { components: { sibling: { project: "sibling" } }, baseDir: world.dir };
    const { components } = await status({ config, stack: "dev", env: world.env, providers });
    assert.deepEqual(components[0].warnings, ["vol-1 is retained: true"]);

    const report = await world.destroy({ providers, resourceTimeout: "90s", finalizerGrace: "3s" });
    assert.deepEqual([blockers(report), outcomes(report)], [[], { app: "destroyed", sibling: "destroyed" }]);
    assert.deepEqual(log, [
      ["guard", ["doomed", "dropped", "first", "guarded", "workload"]],
      ["after first", ["doomed", "dropped", "workload"]],
      ["drop", ["doomed", "dropped", "workload"]],
      ["audit", ["workload"]],
    ]);
    assert.deepEqual(learnt, {
      others: [["organization/sibling/dev", "alongside", "pet"]],
      lowerPassFollows: { app: true },
      deleteTimeout: 180,
      retained: true,
      unseen: undefined,
      patience: 90_000,
      finalizerGrace: 3000,
    });
    const stepOf = (title) => report.steps.find((it) => it.title === title);
    assert.ok(
      stepOf("audit").after.includes(stepOf("sibling's narrow step").id),
      "a wide step waits for the other stack",
    );
    const app = report.components.find(({ name }) => name === "app");
    assert.deepEqual(app.retained, []);
    assert.match(JSON.stringify([app.warnings, app.notes]), /doomed/);
    assert.equal(await k.kubeApi(world.servers.kube).exists(workload), false);
  });

  it("gets its own clues back, and has its verdict decide whether a dead cluster is forgotten", async () => {
    const world = await createWorld();
    await world.up("app", async () => void new RandomPet("pet"));
    await world.configure({ components: { app: {} } });
    let answer = { status: "dead" };
    let verdict = "exists";
    const provider = {
      name: "random",
      async inspect({ state }) {
        const providers = state.resources
          .filter(({ type }) => type === "pulumi:providers:random")
          .map(({ urn }) => urn);
        const clues = { names: ["pets"] };
        return {
          uses: [{ url: "https://pets.invalid", kind: "cluster", providers, reason: "no answer", clues, ...answer }],
        };
      },
      findHost: async ({ clues }) => ({ verdict, evidence: `cluster ${clues.names[0]}: ${verdict}` }),
    };
    /** The endpoint is dead while the plan is made, and gives this answer by the time it is to be forgotten. */
    function destroy(later) {
      answer = { status: "dead" };
      return world.destroy({ providers: [provider], confirm: () => Boolean((answer = later)) });
    }
    const codes = (report) => blockers(report).map(({ code }) => code);

    assert.deepEqual(codes(await destroy({ status: "dead" })), ["cluster-unreachable"]);
    verdict = "gone";
    assert.deepEqual(codes(await destroy({ status: "unchecked" })), ["endpoint-returned"]);
    const report = await destroy({ status: "unchecked", stranger: true });
    assert.deepEqual([outcomes(report), await world.state("app")], [{ app: "forgotten" }, []]);
    assert.match(report.components[0].evidence[0], /cluster pets: gone/);
  });
});
