// Deploys a copy with plain Pulumi, including the updates that are meant to fail.
import { rm } from "node:fs/promises";
import { apis } from "./apis.js";
import { containerOf, manifest } from "./manifests.js";
import { settingsPath, writeProjectFile, writeSettings } from "./projects.js";
import { KINDS, resourcesOf, scarsOf, stackOf } from "./scenario.js";
import { inWorker } from "./workers.js";

/** Where a worker runs plain Pulumi for a stack. */
export const placeOf = (copy, stack) => ({
  cwd: copy.folderOf(stack),
  env: copy.plainEnv,
  projectName: stack.name,
  stackName: copy.stackName(stack),
});

export async function deploy(copy) {
  const { scenario } = copy;
  await makeOutside(copy);
  for (const stack of scenario.stacks) {
    await writeProjectFile(copy, stack);
    await writeSettings(copy, stack);
    if (scenario.backendFrom === "login" && stack === scenario.stacks[0]) {
      const env = { ...copy.plainEnv, ...copy.backend.loginEnv };
      const { failed, all } = await copy.pulumi(stack, ["login", copy.backend.url], { env });
      if (failed) throw new Error(`pulumi login failed: ${all}`);
    }
    const secrets = copy.secretsProvider ? ["--secrets-provider", copy.secretsProvider] : [];
    await copy.mustPulumi(stack, ["stack", "init", "--no-select", ...secrets]);

    const own = (...kinds) => scarsOf(scenario, ...kinds).filter((scar) => stackOf(scenario, scar) === stack);
    const replacements = own("cutReplacement", "cutDeleteBeforeReplace");
    const scars = [...replacements, ...own("failedUp", "unreadyUp")];
    const needsTwo = replacements.length > 0 || stack.resources.some(({ alias }) => alias);
    for (const step of needsTwo ? [{ first: true }, { scars }] : [{ first: true, scars }]) await up(copy, stack, step);

    if (stack.settingsMissing) await rm(settingsPath(copy, stack));
  }
}

async function up(copy, stack, step) {
  const { failed, all, handMade } = await inWorker("up", { place: placeOf(copy, stack), copy: copy.forProgram, step });
  Object.assign(copy.forProgram.handMade, handMade);
  const isMeantToFail = step.scars?.length > 0;
  const failedAsMeant = /meant to fail|INVALID!|Service.*unready/.test(all);
  if (failed !== isMeantToFail || (failed && !failedAsMeant)) {
    throw new Error(`The update of ${stack.name} ${failed ? "failed" : "should have failed"}:\n${all}`);
  }
}

/** The namespace and the realm that no stack owns. */
async function makeOutside({ scenario, prefix }) {
  const { kube, keycloak } = await apis();
  const name = containerOf(prefix, {});
  const kinds = resourcesOf(scenario).map((resource) => ({ ...KINDS[resource.kind], isOutside: !resource.in }));
  if (kinds.some(({ server }) => server === "kubernetes")) await kube.create(manifest("namespace", name));
  if (kinds.some(({ container, isOutside }) => container === "realm" && isOutside)) {
    await keycloak("POST", "", { realm: name });
  }
}
