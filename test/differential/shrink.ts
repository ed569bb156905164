/**
 * Makes a failing scenario small. Every stack, resource, scar and optional key is a part that can be left out. Since a
 * try costs a whole round, parts are left out in runs: half of them at first, then a quarter, down to one at a time.
 */
import { repair } from "./repair.js";

const REQUIRED = ["stacks", "resources", "scars", "name", "id", "kind", "stack", "resource", "calls", "group", "role"];

/** Each part of this very object, as a function that removes it. Those least likely to matter come first. */
function partsOf(scenario) {
  const keys = (target) =>
    Object.keys(target)
      .filter((key) => !REQUIRED.includes(key))
      .map((key) => () => delete target[key]);
  const items = (list = []) => list.toReversed().map((item) => () => list.splice(list.indexOf(item), 1));
  const { stacks, scars } = scenario;
  return [
    ...keys(scenario),
    ...stacks.flatMap(keys),
    ...items(scars),
    ...stacks.flatMap(({ resources }) => resources.flatMap(keys)),
    ...stacks.toReversed().flatMap(({ resources }) => items(resources)),
  ];
}

/** `stillFails` is called at most `tries` times, and never twice for one scenario. */
export async function shrink(scenario, stillFails, tries) {
  let smallest = scenario;
  const seen = new Set();
  const size = () => partsOf(smallest).length;
  for (let run = Math.ceil(size() / 2), hasShrunk = false; ; hasShrunk = false) {
    for (let start = 0; start < size() && seen.size < tries;) {
      const draft = structuredClone(smallest);
      for (const remove of partsOf(draft).slice(start, start + run)) remove();
      const candidate = repair(draft);
      const text = JSON.stringify(candidate);
      const isNew = candidate.stacks.length > 0 && !seen.has(text) && text !== JSON.stringify(smallest);
      if (isNew) seen.add(text);
      if (isNew && (await stillFails(candidate))) [smallest, hasShrunk] = [candidate, true];
      else start += run;
    }
    if (run === 1 && !hasShrunk) return smallest;
    run = Math.ceil(run / 2);
  }
}
