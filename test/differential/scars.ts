// What happens to a copy between its deploy and its destroy. Scars that an update leaves are made in program.ts.
import { join } from "node:path";
import { apis } from "./apis.js";
import { deleteByHand, makeByHand } from "./by-hand.js";
import { containerOf, webhook } from "./manifests.js";
import { writeProjectFile } from "./projects.js";
import { resourceOf, stackOf } from "./scenario.js";

const editState = (copy, stack, edit) =>
  copy.backend.editState(join(copy.scenario.legacyLayout ? "" : stack.name, copy.stackName(stack)), edit);

/** A script that protects the resource, once. Plain Pulumi's user runs it first; for unwind it is a hook. */
export const protectScript = (copy) => join(copy.dir, "protect.sh");

const APPLY = {
  deletedByHand: ({ prefix }, stack, resource) => deleteByHand(prefix, resource),

  async remadeByHand({ prefix }, stack, resource) {
    await deleteByHand(prefix, resource);
    await makeByHand(prefix, resource);
  },

  bystander: ({ prefix }, stack, { id, kind }) =>
    makeByHand(prefix, { id: "bystander", kind: kind === "realm" ? "group" : "configMap", in: id }),

  async bystanderWebhook({ prefix }, stack, resource) {
    const service = { namespace: containerOf(prefix, resource), name: resource.id };
    await (await apis()).kube.create(webhook(`${prefix}-bystander`, service));
  },

  async protectedLate(copy, stack, { id }) {
    const { urn } = (await copy.backend.resources()).find((it) => new RegExp(`::(old-)?${id}$`).test(it.urn));
    const script = [
      `[ -e "$0.done" ] && exit 0`,
      `touch "$0.done"`,
      `cd '${copy.folderOf(stack)}'`,
      `PULUMI_BACKEND_URL='${copy.backend.url}' pulumi state protect '${urn}' --yes --stack ${copy.stackName(stack)}`,
    ];
    await copy.write(protectScript(copy), script.join("\n"));
  },

  pendingCreate: (copy, stack) =>
    editState(copy, stack, (state) => {
      const { urn, custom, type, inputs, parent, provider } = state.resources.at(-1);
      const resource = { urn: `${urn}-interrupted`, custom, type, inputs, parent, provider };
      state.pending_operations = [{ type: "creating", resource }];
    }),

  brokenIntegrity: (copy, stack) =>
    editState(copy, stack, ({ resources }) => {
      const last = resources.at(-1);
      last.dependencies = [...(last.dependencies ?? []), `${last.urn}-missing`];
    }),

  locked: (copy, stack) => copy.backend.lock(copy.fullName(stack)),

  projectRenamed: (copy, stack) => writeProjectFile(copy, stack, `${stack.name}-renamed`),
};

export async function applyScars(copy) {
  const { scenario } = copy;
  for (const scar of scenario.scars ?? []) {
    await APPLY[scar.kind]?.(copy, stackOf(scenario, scar), resourceOf(scenario, scar.resource));
  }
}
