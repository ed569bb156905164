// A case is staged twice: once for plain Pulumi, and once for unwind.
import assert from "node:assert/strict";
import { declarer } from "../../support/kube-stacks.js";
import { blockers, createWorld } from "../../support/world.js";

/** A world whose one stack, `apps`, has what `program` declares in the cluster. */
export async function deployApps(cluster, program) {
  const world = await createWorld();
  await world.up("apps", async () => void program(declarer({ kubeconfig: cluster.kubeconfig })));
  await world.configure({ components: { apps: {} } });
  return world;
}

/** Destroys the projects with plain Pulumi, in order, as far as that goes. Resolves to the exit code and the output. */
export async function plainDestroy(world, projects = ["apps"]) {
  let result;
  for (const project of projects) {
    result = await world.pulumi(project, ["destroy", "--yes", "--skip-preview", "--stack", "dev"], { all: true });
    if (result.failed) break;
  }
  return { code: result.exitCode, stderr: result.all };
}

/** Takes the result of `plainDestroy` or of `world.unwind`. */
export const assertFinished = ({ code, stderr }) => assert.equal(code, 0, stderr);

/** Asserts that the run was refused for what it would take along, names `name`, and returns the flags that lift that. */
export function assertRefused({ code, report, stderr }, name) {
  assert.notEqual(code, 0, stderr);
  const found = blockers(report);
  assert.ok(found.length > 0 && found.every(({ force }) => ["foreign", "data"].includes(force)), stderr);
  assert.ok(JSON.stringify(found).includes(name), stderr);
  return [...new Set(found.map(({ force }) => force))].flatMap((word) => ["--force", word]);
}
