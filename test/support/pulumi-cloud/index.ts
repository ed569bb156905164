/**
 * A stand-in for Pulumi Cloud that the real CLI can use as its backend. It is written from the CLI's client and from
 * `pulumi-cloud-sdk`, and has never been compared with the live service. It announces no optional capability, so the
 * CLI sends whole checkpoints.
 *
 *   const cloud = await pulumiCloud();
 *   const world = await createWorld({ env: cloud.env });
 */
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { testServers } from "../servers.js";
import { accountRoutes } from "./accounts.js";
import { deploymentRoutes } from "./deployments.js";
import { escRoutes } from "./esc.js";
import { secretRoutes } from "./secrets.js";
import { serve } from "./server.js";
import { stackRoutes } from "./stacks.js";
import { Store } from "./store.js";
import { updateRoutes } from "./updates.js";

/** The token of `alice`, who is in the organisation `acme` and may see everything. */
export const TOKEN = "pul-0123456789abcdef";

export async function pulumiCloud() {
  const cloud = Object.assign(new Store(), {
    url: "",
    /** The variables with which `pulumi` uses this backend as alice. Its login is saved in a folder of its own. */
    env: {},
    /** Each request, as `{ method, path, token }`. */
    requests: [],
    /** Sees each request first. It may resolve to `[status, body, headers]`, which is then the answer. */
    intercept: undefined,
    /** ESC environments: their `values`, by `project/name`. */
    environments: {},
    deployments: [],
    /** No job runs. This says how each one goes, by setting its `status` and `lines`. */
    onDeployment: (deployment) => (deployment.status = "succeeded"),
  });
  cloud.addToken({ token: TOKEN });

  const routes = [accountRoutes, stackRoutes, updateRoutes, secretRoutes, escRoutes, deploymentRoutes];
  const server = await serve(
    cloud,
    routes.flatMap((of) => of(cloud)),
  );
  const home = await mkdtemp(join(tmpdir(), "unwind-cloud-"));
  const plugins = join((await testServers()).env.PULUMI_HOME, "plugins");
  await mkdir(plugins, { recursive: true });
  await symlink(plugins, join(home, "plugins"));

  cloud.url = `http://127.0.0.1:${server.address().port}`;
  cloud.env = { PULUMI_BACKEND_URL: cloud.url, PULUMI_ACCESS_TOKEN: TOKEN, PULUMI_HOME: home };
  cloud.stop = async () => {
    server.close().closeAllConnections();
    await rm(home, { recursive: true, force: true });
  };
  return cloud;
}
