// A copy's backend on the stand-in for Pulumi Cloud. It offers what backend.ts does.
import { pulumiCloud, TOKEN } from "../support/pulumi-cloud/index.js";
import { repair } from "./repair.js";

export const onCloud = (scenario) => repair({ ...scenario, backend: "cloud" });

export async function cloudBackend() {
  const cloud = await pulumiCloud();
  return {
    url: cloud.url,
    organization: "acme",
    /** What it takes to log in. */
    loginEnv: { PULUMI_ACCESS_TOKEN: TOKEN },
    relativeUrl: () => cloud.url,
    resources: async () => [...cloud.stacks.keys()].sort().flatMap((name) => cloud.resources(name)),
    editState: async (name, edit) => edit(cloud.stack(`acme/${name}`).deployment),
    lock: async (name) => cloud.lock(name),
    remove: cloud.stop,
  };
}
