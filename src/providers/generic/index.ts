/** What the state alone shows of any package's resources. This provider calls no API, and runs no steps. */
import type { Blocker } from "../../core/errors.js";
import type { Provider } from "../../core/provider/provider.js";
import { isManaged, labelOf, packageOf, resourcesOf, type Resource } from "../../core/state/state.js";
import { checkBackendsAndKeys } from "../shared/backends-and-keys.js";
import { protectingProperty, protectionMatters } from "../shared/deletion-protection.js";
import { inspectClusters } from "./clusters.js";
import { storageMatcher } from "./storage.js";

/** Hetzner's provider turns `deleteProtection` off by itself before it deletes. */
const LIFTS_PROTECTION = ["hcloud"];

/** `checkedElsewhere` names the packages whose deletion protection another provider checks. */
export const genericProvider = (checkedElsewhere: readonly string[]): Provider => ({
  apiVersion: 2,
  name: "generic",
  packages: [],
  appliesTo: (state) => resourcesOf(state).some((it) => isManaged(it) || it.external),
  inspect: ({ state }) => Promise.resolve(inspectClusters(state)),
  prepare(stack, destroy) {
    const skipped = new Set([...checkedElsewhere, ...LIFTS_PROTECTION]);
    const protection = resourcesOf(stack.state)
      .filter((it) => protectionMatters(it) && !skipped.has(packageOf(it)) && !destroy.forgotten.has(it.urn))
      .flatMap(checkProtection);
    return Promise.resolve({
      blockers: [...checkBackendsAndKeys(stack, destroy, storageMatcher(stack)), ...protection],
    });
  },
});

function checkProtection(resource: Resource): Blocker[] {
  const property = protectingProperty(resource);
  if (!property) return [];
  return [
    {
      code: "deletion-protection",
      object: labelOf(resource),
      cause: `its state has deletion protection on (${property}), so deleting it would fail`,
      next: `Turn it off with \`${property}\` in the program, and run \`pulumi up\`. If it was turned off outside Pulumi, run \`pulumi refresh\`.`,
    },
  ];
}
