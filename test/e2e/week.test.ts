// Five review environments, each a group in Keycloak. Days pass by moving the times in their histories back.
import assert from "node:assert/strict";
import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { deploy } from "../../src/index.js";
import { reportMarkdown } from "../../src/formats/markdown.js";
import { groupsProgram, keycloakAdmin, keycloakGateway } from "../support/keycloak.js";
import { createWorld, removeWorlds } from "../support/world.js";

describe("a week of review environments", () => {
  let admin, gateway, realm, world;
  before(async () => {
    [admin, gateway, world] = await Promise.all([keycloakAdmin(), keycloakGateway(), createWorld()]);
    realm = await admin.newRealm();
    await world.configure({
      components: { app: {} },
      environments: { "pr-*": { ttl: "3d", hooks: { onFailure: 'echo "$UNWIND_ENVIRONMENT" >> alerts' } } },
    });
  });
  after(async () => {
    gateway.stop();
    await Promise.all([admin.cleanUp(), removeWorlds()]);
  });

  function deployOne(stack) {
    const outputs = () => ({ url: `https://${stack}.example.com`, password: pulumi.secret("open-sesame") });
    const program = groupsProgram(world.servers, { realm, url: gateway.url, names: [stack], before: outputs });
    return deploy({ config: { baseDir: world.dir, components: { app: { program } } }, stack, env: world.env });
  }

  async function passDays(days) {
    const root = join(world.backendDir, ".pulumi/history");
    for (const name of (await readdir(root, { recursive: true })).filter((it) => it.endsWith(".history.json"))) {
      const update = JSON.parse(await readFile(join(root, name), "utf8"));
      await writeFile(join(root, name), JSON.stringify({ ...update, startTime: update.startTime - days * 86_400 }));
    }
  }

  it("reaps what has expired, spares what is held or new, and shows why one failed in the report and its log", async () => {
    // Monday.
    const [first] = await Promise.all(["pr-1", "pr-2", "pr-3", "pr-10"].map(deployOne));
    assert.match(reportMarkdown(first), /- output url: https:\/\/pr-1\.example\.com/);
    assert.doesNotMatch(JSON.stringify(first), /open-sesame/);

    // Thursday.
    await passDays(3);
    await deployOne("pr-11");
    assert.equal((await world.spawn(["hold", "pr-3", "--for", "2d", "--reason", "demo on Friday"])).exitCode, 0);
    await passDays(1);
    const listed = await world.spawn(["list"]);
    assert.match(
      listed.stdout,
      /^pr-1 +1 +1 +4d +1d ago\npr-2 .*\npr-3 .*1d ago +held until .*: demo on Friday\npr-10 /m,
    );
    assert.match(listed.stdout, /^pr-11 +1 +1 +1d +in 1d23h$/m);

    // That night, Keycloak refuses to delete one group.
    const { id } = (await admin.call("GET", `/${realm}/groups`)).find(({ name }) => name === "pr-10");
    gateway.intercept = ({ method, url }) => (method === "DELETE" && url.endsWith(id) ? 403 : undefined);
    const night = await world.spawn(["destroy", "--expired", "--yes", "--remove", "--report", "night.md"]);
    assert.equal(night.exitCode, 1, night.stderr);
    assert.deepEqual(await admin.groups(realm), ["pr-10", "pr-11", "pr-3"]);
    assert.equal(await readFile(join(world.dir, "alerts"), "utf8"), "pr-10\n");

    // In the morning there is only the report, and the log that it names.
    const report = (await readFile(join(world.dir, "night.md"), "utf8")).replace(/\\(.)/g, "$1");
    const rows = [...report.split("\n\n")[1].matchAll(/^\| (pr-\d+) \| (\w+) \|/gm)].map(([, ...cells]) =>
      cells.join(" "),
    );
    assert.deepEqual(rows, ["pr-1 destroyed", "pr-2 destroyed", "pr-3 skipped", "pr-10 failed", "pr-11 skipped"]);
    assert.match(report, /Started \d{4}-.* UTC by \S+@\S+, with unwind \d.*, Pulumi 3\./);
    const failure = report.slice(report.indexOf("## unwind destroy pr-10"));
    assert.match(failure, /403 Forbidden[^]*Next: Grant the right/);
    const log = await readFile(/whole in (\S+)/.exec(failure)[1], "utf8");
    assert.match(log, new RegExp(`DELETE .*/groups/${id}: 403 Forbidden`));

    // Friday: the right is granted, and the demo is over.
    gateway.intercept = undefined;
    assert.equal((await world.spawn(["hold", "pr-3", "--release"])).exitCode, 0);
    const again = await world.spawn(["destroy", "--expired", "--yes"]);
    assert.equal(again.exitCode, 0, again.stderr);
    assert.deepEqual(await admin.groups(realm), ["pr-11"]);
  });
});
