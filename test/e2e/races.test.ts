// What changes between a check and the action that relies on it must be left alone.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { execaSync } from "execa";
import { Client, Connection } from "../../src/kubernetes/client/client.js";
import { CONFIG_MAP } from "../../src/kubernetes/objects/kinds.js";
import { loadAccess } from "../../src/kubernetes/client/kubeconfig.js";
import { getObject, patch, remove } from "../../src/kubernetes/objects/objects.js";
import { Pulumi } from "../../src/pulumi/pulumi.js";
import { editState } from "../../src/pulumi/state-edit.js";
import * as k from "../support/kube.js";
import { testServers } from "../support/servers.js";
import { createWorld, removeWorlds, unique } from "../support/world.js";

describe("an object that is re-created under its name after it was read", () => {
  it("is neither deleted nor patched in its place", async () => {
    const { kube } = await testServers();
    const [api, name] = [k.kubeApi(kube), unique("namesake")];
    const client = new Client(new Connection(await loadAccess(kube, { env: {}, dir: "." })));
    const manifest = k.configMap("default", name);
    await api.create(manifest);
    const seen = await getObject(client, { kind: CONFIG_MAP, namespace: "default", name });
    await api.remove(manifest);
    await api.create(manifest);

    await remove(client, seen);
    const label = { op: "add", path: "/metadata/labels", value: { patched: "yes" } };
    await assert.rejects(patch(client, seen, [label]), { status: 422 });

    const { metadata } = await api.get(manifest);
    assert.deepEqual([metadata.deletionTimestamp, metadata.labels], [undefined, undefined]);
    await api.remove(manifest);
  });
});

describe("a state edit", () => {
  let world, driver;
  before(async () => {
    world = await createWorld();
    await world.up("app", async () => void new pulumi.ComponentResource("test:index:Group", "ours"));
    driver = new Pulumi({ env: world.env, grace: 0, redact: String });
  });
  after(() => Promise.all([driver.close(), removeWorlds()]));

  /** Would empty the state, but `meanwhile` happens between the export and the import. */
  async function emptyWhile(meanwhile) {
    const { signal } = new AbortController();
    const name = { organization: "organization", project: "app", stack: "dev" };
    const stack = driver.stack(await driver.backendOf({}, signal), name);
    await stack.read(signal);
    return editState(
      stack,
      (state) => (meanwhile(state), { ...state, resources: [] }),
      async () => "no backup",
      signal,
    );
  }
  const names = async () => (await world.state("app")).map(({ urn }) => urn.split("::").at(-1));

  it("doesn't overwrite what another run has written since the export", async () => {
    function addTheirs(state) {
      const theirs = { ...state.resources[1], urn: state.resources[1].urn.replace(/ours$/, "theirs") };
      const input = JSON.stringify({ version: 3, deployment: { ...state, resources: [...state.resources, theirs] } });
      const options = { cwd: join(world.dir, "projects/app"), env: world.env, extendEnv: false, input };
      execaSync("pulumi", ["stack", "import", "--stack", "dev"], options);
    }
    await assert.rejects(emptyWhile(addTheirs), { code: "state-moved" });
    assert.deepEqual(await names(), ["app-dev", "ours", "theirs"]);
  });

  it("isn't imported under a lock that was taken since the export", async () => {
    const before = await names();
    function lock() {
      const folder = join(world.backendDir, ".pulumi/locks/organization/app/dev");
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, "lock.json"), JSON.stringify({ username: "ci", hostname: "elsewhere", pid: 7 }));
    }
    await assert.rejects(emptyWhile(lock), { code: "locked" });
    assert.deepEqual(await names(), before);
  });
});
