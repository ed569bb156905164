import { destroySteps } from "../src/core/plan/destroy-steps.js";
import { composePlan } from "../src/core/plan/compose.js";
import type { InspectedStack } from "../src/core/state/inspected-stack.js";
import { mergeFindings } from "../src/core/report/diagnostics.js";
import { orderSteps } from "../src/core/plan/stages.js";
import { destroyContextFor, scopeDestroy } from "../src/core/plan/destroy-scope.js";
import type { Provider } from "../src/provider.js";

const provider: Provider = { apiVersion: 2, name: "x", phase: "kubernetes", inspect: () => Promise.resolve({}) };

/** Seconds from inspected stacks to a plan: components of 20 resources each, each standing on up to three others. */
export function timePlanning(count: number): number {
  const stacks = Array.from({ length: count }, (_, index): InspectedStack => {
    const id = `c${index}`;
    const dependsOn = index === 0 ? [] : [index - 1, index / 2, index / 7].map((other) => `c${Math.floor(other)}`);
    const resources = Array.from({ length: 20 }, (_, n) => ({
      urn: `urn:pulumi:dev::${id}::x:y:Z::r${n}`,
      type: "x:y:Z",
      custom: true,
    }));
    return {
      id,
      component: id,
      config: { dependsOn },
      name: { organization: "organization", project: id, stack: "dev" },
      backend: "file://",
      state: { resources },
      locks: [],
      facts: [{ provider, facts: {} }],
      findings: {},
      unreadable: false,
      tunnelPorts: [],
    };
  });
  const start = performance.now();
  const scope = scopeDestroy(stacks, {});
  const components = stacks.map((stack) => {
    const context = destroyContextFor(stack, provider, scope, {
      forgotten: new Set(),
      fullOnly: false,
      unlisted: [],
    });
    if (context.earlierPhaseFollows || context.otherStacks.length !== count - 1)
      throw new Error("The destroy context is wrong.");
    return destroySteps({
      stack,
      providers: [{ provider, steps: [] }],
      decisions: [],
      fullOnly: false,
    });
  });
  const steps = orderSteps({ ...scope, operation: "destroy", components });
  composePlan({
    ...scope,
    operation: "destroy",
    environment: "dev",
    backend: "",
    steps,
    diagnosticsOf: () => mergeFindings([]),
  });
  return (performance.now() - start) / 1000;
}
