import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onCloud } from "../differential/cloud-backend.js";
import { generate } from "../differential/generate.js";
import { runRound } from "../differential/round.js";
import { stopWorkers } from "../differential/workers.js";

const CASES = join(import.meta.dirname, "../differential/cases");

async function assertClean(scenario) {
  const { faults, plain, log } = await runRound(scenario);
  assert.deepEqual(faults, [], `${JSON.stringify(faults)}\n${log}`);
  assert.ok(plain.finished, log);
}

// `npm run differential` runs many more.
describe("beside plain Pulumi", () => {
  after(stopWorkers);

  for (const seed of [20, 30]) it(`seed ${seed}: leaves the same behind`, () => assertClean(generate(seed)));

  it("seed 3, on Pulumi Cloud: leaves the same behind", () => assertClean(onCloud(generate(3))));

  for (const file of readdirSync(CASES)) {
    const title = file.replace(/\.json$/, "").replaceAll("-", " ");
    it(title, () => assertClean(JSON.parse(readFileSync(join(CASES, file), "utf8"))));
  }
});
