import { destroySteps } from "../src/core/plan/destroy-steps.js";
import { composePlan } from "../src/core/plan/compose.js";
import type { InspectedStack } from "../src/core/state/inspected-stack.js";
import { mergeFindings } from "../src/core/report/diagnostics.js";
import { orderSteps } from "../src/core/plan/stages.js";
import { destroyContextFor, scopeDestroy } from "../src/core/plan/destroy-scope.js";
import type { Provider } from "../src/provider.js";

const provider: Provider = { apiVersion: 2, name: "x", phase: "kubernetes", inspect: () => Promise.resolve({}) };

/** Seconds from inspected stacks to a plan: components of 20 resources each, each standing on up to three others. */
export function timePlanning(components: number): number {
  const members = Array.from({ length: components }, (_, index): InspectedStack => {
    const id = `c${index}`;
    const dependsOn = index === 0 ? [] : [index - 1, index / 2, index / 7].map((other) => `c${Math.floor(other)}`);
    const resources = Array.from({ length: 20 }, (_, n) => ({
      urn: `urn:pulumi:dev::${id}::x:y:Z::r${n}`,
      type: "x:y:Z",
      custom: true,
    }));
    return {
      ...{
        id,
        component: id,
        config: { dependsOn },
        name: { organization: "organization", project: id, stack: "dev" },
      },
      ...{
        backend: "file://",
        state: { resources },
        locks: [],
        facts: [{ provider, facts: {} }],
        findings: {},
        unreadable: false,
      },
    };
  });
  const start = performance.now();
  const scope = scopeDestroy(members, {});
  const chains = members.map((member) => {
    const outlook = destroyContextFor(member, provider, scope, {
      forgotten: new Set(),
      fullOnly: false,
      outsiders: [],
    });
    if (outlook.earlierPhaseFollows || outlook.otherStacks.length !== components - 1)
      throw new Error("The outlook is wrong.");
    return destroySteps({
      stack: member,
      prepared: [{ provider, steps: [] }],
      decisions: [],
      fullOnly: false,
    });
  });
  const tasks = orderSteps({ ...scope, operation: "destroy", chains });
  composePlan({
    ...scope,
    operation: "destroy",
    environment: "dev",
    backend: "",
    steps: tasks,
    diagnosticsOf: () => mergeFindings([]),
  });
  return (performance.now() - start) / 1000;
}
