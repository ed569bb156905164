// One round of chaos: four stacks in a chain, destroyed by runs that are killed or cut off until one finishes.
// With an even seed, a fifth stack on top has PostgreSQL roles that are reached through a tunnel.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { freePort } from "../../lab/servers/network.js";
import { eventually, processesWith } from "../support/processes.js";
import { CHILD } from "../support/replicas.js";
import { serviceEnv } from "../support/services.js";
import { createWorld, unique } from "../support/world.js";

/** A fault strikes some time after the driver has printed so many step lines, which holds on a machine of any speed. */
const faults = fc.array(
  fc.record({
    kind: fc.constantFrom("SIGKILL", "SIGKILL", "SIGTERM", "cut Keycloak", "cut Kubernetes", "kill tunnel"),
    afterSteps: fc.constantFrom(0, 1, 1, 2, 2, 3, 4, 5, 6),
    delay: fc.integer({ min: 0, max: 15 }).map((tenths) => tenths * 100),
    fullOnly: fc.constantFrom(false, false, false, true),
  }),
  { minLength: 1, maxLength: 3 },
);

/** A TCP relay that can be cut. */
async function cable(url) {
  const target = new URL(url);
  const sockets = new Set();
  const state = { cut: false };
  const server = createServer((near) => {
    if (state.cut) return near.resetAndDestroy();
    const far = connect(Number(target.port), target.hostname);
    for (const socket of [near, far]) sockets.add(socket.on("error", () => (near.destroy(), far.destroy())));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const set = (cut) => (state.cut = cut) && sockets.forEach((socket) => socket.destroy());
  return {
    url: `${target.protocol}//127.0.0.1:${server.address().port}`,
    set,
    close: () => (set(true), server.close()),
  };
}

/** Deploys four roles, and resolves to their stack. The tunnel's command writes its process id to `pidFile`. */
async function rolesBehindTunnel(world, postgres, pidFile) {
  const [port, prefix] = [await freePort(), unique("role")];
  await world.up("roles", async () => {
    const provider = postgres.provider({ connectTimeout: "1" });
    for (const index of [0, 1, 2, 3]) postgres.role(`${prefix}-${index}`, { provider });
  });
  const path = join(world.backendDir, ".pulumi/stacks/roles/dev.json");
  await writeFile(path, (await readFile(path, "utf8")).replaceAll(`"${postgres.port}"`, `"${port}"`));
  await rm(`${path}.attrs`, { force: true });
  const script = join(import.meta.dirname, "../support/tunnel.js");
  const run = `echo $$ > ${pidFile}; exec ${process.execPath} ${script} ${port} ${postgres.port}`;
  return { project: "roles", prefix, connect: { run, port } };
}

/** Resolves to the number of runs that a fault struck. Throws where a promise was broken. */
export async function chaosRound(replicas, postgres, seed) {
  const world = await createWorld({ env: await serviceEnv() });
  const pidFile = join(world.dir, "tunnel.pid");
  const { servers, backendDir } = world;
  const cables = {
    "cut Keycloak": await cable(servers.keycloak.url),
    "cut Kubernetes": await cable(servers.kube.server),
  };
  const [sso, kube] = Object.values(cables).map(({ url }) => ({ url, count: 4 }));
  // In the order of their destroy: one by one, a realm whole, a namespace whole, one by one.
  const stacks = [
    ...(seed % 2 === 0 ? [await rolesBehindTunnel(world, postgres, pidFile)] : []),
    { project: "groups", realm: await replicas.realm({ backendDir, project: "groups" }, { ...sso, owned: false }) },
    { project: "realm", realm: await replicas.realm({ backendDir, project: "realm" }, sso), owned: true },
    { project: "apps", space: await replicas.namespace({ backendDir, project: "apps" }, kube), owned: true },
    { project: "base", space: await replicas.namespace({ backendDir, project: "base" }, { ...kube, owned: false }) },
  ];
  const components = stacks.map(({ project, connect }, index) => [
    project,
    { connect, dependsOn: stacks[index + 1]?.project },
  ]);
  await world.configure({ components: Object.fromEntries(components) });

  /** What the servers hold of a stack, by resource name; `touched` once anything has gone or is going. */
  async function held({ realm, space, owned, prefix }) {
    if (prefix) {
      const live = await postgres.query(`select rolname from pg_roles where rolname like '${prefix}-%'`);
      return { live, touched: live.length < 4 };
    }
    const container = await (realm ? replicas.keycloak("GET", `/${realm}`) : replicas.kube("GET", `/${space}`));
    const children = realm
      ? ((await replicas.keycloak("GET", `/${realm}/groups`)) ?? [])
      : (await replicas.kube("GET", `/${space}/configmaps`)).items.map(({ metadata }) => metadata);
    const names = children.map(({ name }) => name).filter((name) => name.startsWith(CHILD));
    const touched = names.length < 4 || Boolean(container?.metadata?.deletionTimestamp);
    return { live: [...names, ...(owned && container ? ["container"] : [])], touched };
  }

  const secrets = [
    servers.keycloak.password,
    servers.kube.token,
    "postgres-test-password",
    world.env.PULUMI_CONFIG_PASSPHRASE,
  ];
  async function assertPromises(output) {
    await eventually(async () => (await processesWith(world.dir)).length === 0, "no process to be left", 20_000);
    const above = [];
    for (const stack of stacks) {
      const recorded = (await world.state(stack.project)).map(({ urn }) => urn.split("::").at(-1));
      const { live, touched } = await held(stack);
      assert.deepEqual(
        live.filter((name) => !recorded.includes(name)),
        [],
        `live in ${stack.project}, but not in its state`,
      );
      if (touched) assert.deepEqual(above, [], `${stack.project} was touched beneath live resources`);
      above.push(...live);
    }
    const ours = join(world.dir, ".unwind");
    const files = await readdir(ours, { recursive: true }).catch(() => []);
    const saved = await Promise.all(files.map((name) => readFile(join(ours, name), "utf8").catch(() => "")));
    assert.ok(
      !secrets.some((secret) => [output, ...saved].join().includes(secret)),
      "a secret is in the output, a log or a backup",
    );
    return above;
  }

  /** False where no tunnel of this round runs. */
  async function killTunnel() {
    const pid = await readFile(pidFile, "utf8").then(Number, () => undefined);
    const variables = await readFile(`/proc/${pid}/environ`, "utf8").catch(() => "");
    return variables.includes(world.dir) && process.kill(pid, "SIGKILL");
  }

  let struck = 0;
  const log = [];
  try {
    for (const fault of [...fc.sample(faults, { seed, numRuns: 1 })[0], undefined]) {
      const args = ["destroy", "--stack", "dev", "--yes", "--json", "--retries", "1", "--timeout", "4m"];
      const child = world.spawn([...args, ...(fault?.fullOnly ? ["--full-only"] : [])], { all: true });
      let said = "";
      const due = new Promise((reached) => {
        child.stderr.on("data", (text) => (said += text).split("▸").length > fault?.afterSteps && reached(true));
      });
      const ended = child.then(() => false);
      if (await Promise.race([due.then(() => sleep(fault.delay, true)), ended])) {
        if (fault.kind in cables) cables[fault.kind].set(true);
        else if (fault.kind !== "kill tunnel" || !(await killTunnel()))
          child.kill(fault.kind.replace("kill tunnel", "SIGKILL"));
        struck++;
        await Promise.race([ended, sleep(4000)]);
        Object.values(cables).forEach(({ set }) => set(false));
      }
      const { exitCode, all, stderr } = await child;
      log.push(`--- ${JSON.stringify(fault)}: exit ${exitCode}\n${stderr}`);
      const live = await assertPromises(all);
      if (!fault || exitCode === 0) {
        assert.equal(exitCode, 0, `the undisturbed rerun failed:\n${all}`);
        const states = await Promise.all(stacks.map(({ project }) => world.state(project)));
        assert.deepEqual([live, states.flat()], [[], []]);
        return struck;
      }
    }
  } catch (error) {
    error.message = `seed ${seed}: ${error.message}\n${log.join("\n")}`;
    throw error;
  } finally {
    Object.values(cables).forEach(({ close }) => close());
    await Promise.all([
      replicas.keycloak("DELETE", `/${stacks.at(-4).realm}`),
      replicas.kube("DELETE", `/${stacks.at(-1).space}`),
    ]);
  }
}
