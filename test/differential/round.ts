// One round: deploy a scenario twice, scar both copies, destroy one each way, and judge.
import assert from "node:assert/strict";
import { ROOT } from "../../lab/checkout.js";
import { createCopy } from "./copy.js";
import { deploy } from "./deploy.js";
import { judge } from "./judge.js";
import { cleanUp, observe } from "./observe.js";
import { startOperator } from "./operator.js";
import { destroyPlainly } from "./plain.js";
import { applyScars } from "./scars.js";
import { destroyWithUnwind } from "./unwind.js";

/** Like `Promise.all`, but lets both end first, so that nothing runs on while the copies are cleaned up. */
async function both(promises) {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** Resolves to `{ faults, plain, unwind, log }`. Throws where the scenario couldn't be staged, which judges nothing. */
export async function runRound(scenario, { checkout = ROOT, pulumiBin, keepFiles = false } = {}) {
  const copies = await Promise.all([createCopy(scenario, pulumiBin), createCopy(scenario, pulumiBin)]);
  const operators = await Promise.all(copies.map(startOperator));
  try {
    const [twin, before] = await both(
      copies.map(async (copy) => {
        await deploy(copy);
        await applyScars(copy);
        return observe(copy);
      }),
    );
    assert.deepEqual(Object.keys(twin).sort(), Object.keys(before).sort(), "The copies differ before the destroy");
    const [plain, unwind] = await both([destroyPlainly(copies[0]), destroyWithUnwind(copies[1], checkout)]);
    const listed = Object.entries({ before, "after Pulumi": plain.live, "after unwind": unwind.live }).map(
      ([when, live]) => `--- ${when}: ${Object.keys(live).join(", ")}`,
    );
    const kept = keepFiles ? [`--- files: ${copies.map(({ dir }) => dir).join(" ")}`] : [];
    const log = [...plain.log, ...unwind.log, ...listed, ...kept].join("\n");
    return { faults: judge(scenario, { before, plain, unwind }), plain, unwind, log };
  } finally {
    await Promise.all(copies.map((copy) => cleanUp(copy, { keepFiles })));
    await Promise.all(operators.map((stop) => stop()));
  }
}
