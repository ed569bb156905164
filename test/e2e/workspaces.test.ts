import assert from "node:assert/strict";
import { mkdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { parse } from "yaml";
import { CLI, ROOT } from "../../lab/checkout.js";
import { cleanWorkspaces } from "../../src/workspaces/index.js";
import { plantStack } from "../support/backend.js";
import { cheToken, startChe } from "../support/che.js";
import { crd, held, object, ownedBy, until } from "../support/kube.js";
import { startNode } from "../support/node.js";
import { stopOperators } from "../support/operators.js";
import { testServers } from "../support/servers.js";
import { devWorkspace, fill, leaseOf, namesIn, stageUsers, STORAGE_FINALIZER } from "../support/workspaces.js";
import { createWorld, removeWorlds, unique } from "../support/world.js";

const blockersOf = (report) => [...report.blockers, ...report.namespaces.flatMap((it) => it.blockers)];
const codesOf = (report) => blockersOf(report).map(({ code }) => code);
const outcomesOf = ({ namespaces: [{ entries }] }) => Object.fromEntries(entries.map((it) => [it.name, it.outcome]));
const assertDone = (report) => assert.deepEqual([blockersOf(report), report.exitCode], [[], 0]);

describe("cleaning workspaces", () => {
  const prefix = unique("ws");
  let stage, api, che, me;
  before(async () => {
    stage = await stageUsers(prefix);
    api = stage.api;
  });
  beforeEach(async () => {
    [che, me] = await Promise.all([startChe(), stage.user()]);
  });
  afterEach(() => (che.stop(), stopOperators()));
  after(() => Promise.all([stage.remove(), removeWorlds()]));

  const base = () => ({ kubeconfig: stage.kube.kubeconfig, env: {}, user: me.user, namespace: me.namespace });
  const clean = (options) => cleanWorkspaces({ ...base(), volumeDir: stage.volumeDir, ...options });
  const classic = (options) => clean({ cheUrl: che.url, cheToken: cheToken(me.user), ...options });
  /** Runs the command that a message quotes. */
  async function follow(next) {
    const env = { ...(await testServers()).env, KUBECONFIG: stage.kube.kubeconfigPath };
    await execa("sh", ["-c", /`(kubectl [^`]*)`/.exec(next)[1]], { env, extendEnv: false });
  }
  const isList = ({ url }) => url.startsWith("/api/workspace?");

  describe("of classic Che", () => {
    for (const links of [true, false]) {
      it(`keeps the files of 95 workspaces on four pages, ${links ? "with" : "without"} a Link header`, async () => {
        che.links = links;
        const ids = che.add(me.user, 95);
        await fill(me.folder, [...ids, "workspaceorphan"]);

        const report = await classic();

        assertDone(report);
        assert.deepEqual(await namesIn(me.folder), ids.toSorted());
        assert.equal(report.namespaces[0].workspaces.length, 95);
      });
    }

    it("stops and deletes 95, then their files, through 503s; and does nothing the second time", async () => {
      const ids = ["RUNNING", "STARTING", "STOPPED", "RUNNING", "RUNNING"].flatMap((status) =>
        che.add(me.user, 19, { status }),
      );
      await fill(me.folder, ids);
      let requests = 0;
      che.intercept = () => (requests++ % 40 === 0 ? [503, "<html>starting</html>"] : undefined);

      const report = await classic({ deleteAllWorkspaces: true });

      assertDone(report);
      assert.deepEqual([che.idsOf(me.user), await namesIn(me.folder)], [[], []]);
      assert.equal(report.namespaces[0].workspaces.filter((it) => it.outcome === "deleted" && it.stopped).length, 76);
      assertDone(await classic({ deleteAllWorkspaces: true }));
      assert.equal(await api.exists(leaseOf(me)), false);
    });

    it("deletes nothing by a list that fails or is incomplete", async () => {
      const ids = che.add(me.user, 40);
      await fill(me.folder, [...ids, "orphan"]);
      const firstPage = ids.slice(0, 30).map((id) => che.workspaces.get(id));
      const secondPages = {
        "an error": [[500, { message: `bad token ${cheToken(me.user)}` }], "che-failed"],
        "a redirect": [[302, "", { location: `${che.url}/workspace?skipCount=99` }], "che-failed"],
        "a login page": [[200, "<html>Sign in</html>"], "workspaces-list"],
        "half an answer": [[200, '[{"id":"workspace'], "workspaces-list"],
        "less than the first promised": [[200, []], "workspaces-list"],
        "the first page again": [[200, firstPage], "workspaces-list"],
      };
      for (const [what, [answer, code]] of Object.entries(secondPages)) {
        che.intercept = ({ url }) => (url.includes("skipCount=30") ? answer : undefined);

        const report = await classic({ deleteAllWorkspaces: true });

        assert.deepEqual([report.result, codesOf(report)], ["refused", [code]], what);
        assert.ok(!JSON.stringify(report).includes(cheToken(me.user)), what);
        assert.deepEqual([che.idsOf(me.user).length, (await namesIn(me.folder)).length], [40, 41], what);
      }
    });

    it("misses none when one is deleted between two pages", async () => {
      che.links = false;
      const [first] = che.add(me.user, 40);
      che.intercept = ({ url }) => void (url.includes("skipCount=30") && che.workspaces.delete(first));

      assertDone(await classic({ deleteAllWorkspaces: true }));

      assert.deepEqual(che.idsOf(me.user), []);
    });

    it("asks for the user's list, not the token holder's, and refuses one of another owner", async () => {
      const [[mine], [admins]] = [che.add(me.user), che.add("admin")];
      await fill(me.folder, [mine, "orphan"]);
      const asAdmin = { cheToken: cheToken("admin"), deleteAllWorkspaces: true };

      che.intercept = ({ url }) => (url.includes("/namespace/") ? [200, [che.workspaces.get(admins)]] : undefined);
      assert.deepEqual(codesOf(await classic(asAdmin)), ["workspaces-list-owner"]);
      che.intercept = undefined;
      assert.deepEqual(codesOf(await classic({ ...asAdmin, cheToken: cheToken("outsider") })), ["che-failed"]);
      assert.deepEqual(await namesIn(me.folder), ["orphan", mine]);

      assertDone(await classic(asAdmin));
      assert.deepEqual([[...che.workspaces.keys()], await namesIn(me.folder)], [[admins], []]);
    });

    it("spares workspaces that are shared with the user, live elsewhere, or are in nobody's list", async () => {
      const spared = [
        ...che.add("colleague", 1, { sharedWith: me.user, status: "RUNNING" }),
        ...che.add(me.user, 1, { attributes: { infrastructureNamespace: "elsewhere" } }),
        ...che.add("organisation"),
      ];
      await fill(me.folder, [...spared, ...che.add(me.user)]);

      const report = await classic({ deleteAllWorkspaces: true });

      assertDone(report);
      assert.deepEqual([[...che.workspaces.keys()], await namesIn(me.folder)], [spared, spared.toSorted()]);
      assert.equal(che.workspaces.get(spared[0]).status, "RUNNING");
      assert.equal(report.namespaces[0].warnings.length, 2);
    });

    it("takes a gateway's 404 for no proof that a workspace is gone", async () => {
      const ids = che.add(me.user);
      await fill(me.folder, ids);
      che.intercept = (request) => (isList(request) ? undefined : [404, "<html>no route</html>"]);

      const report = await classic({ deleteAllWorkspaces: true });

      assert.deepEqual([report.result, codesOf(report), await namesIn(me.folder)], ["failed", ["che-failed"], ids]);
    });

    it("changes nothing in a dry run, and refuses orphans while a workspace runs", async () => {
      const [id] = che.add(me.user, 1, { status: "RUNNING" });
      await fill(me.folder, [id, "orphan"]);
      const leases = [];
      che.intercept = async () => void leases.push(...(await api.list(leaseOf(me))));

      const report = await classic({ deleteAllWorkspaces: true, dryRun: true });

      assertDone(report);
      assert.deepEqual([outcomesOf(report), leases], [{ orphan: "planned", [id]: "planned" }, []]);
      assert.deepEqual(codesOf(await classic()), ["workspaces-running"]);
      assert.deepEqual([che.workspaces.get(id).status, await namesIn(me.folder)], ["RUNNING", ["orphan", id]]);
    });

    it("deletes only what the confirmed plan showed", async () => {
      await fill(me.folder, che.add(me.user));
      const refused = await classic({ deleteAllWorkspaces: true, confirm: () => false });
      assert.deepEqual([refused.exitCode, che.idsOf(me.user).length], [8, 1]);
      let late;
      const confirm = () => fill(me.folder, (late = ["late", ...che.add(me.user)])).then(() => true);

      assertDone(await classic({ deleteAllWorkspaces: true, confirm }));

      assert.deepEqual([che.idsOf(me.user), await namesIn(me.folder)], [late.slice(1), late]);
    });

    it("deletes the workspaces of a user whose namespace is gone, but judges no folder then", async () => {
      const user = unique(prefix);
      const options = { user, namespace: undefined, cheToken: cheToken(user), deleteAllWorkspaces: true };
      const folder = join(stage.dir, `${user}-che`);
      await fill(folder, che.add(user));
      assert.deepEqual(codesOf(await classic(options)), ["workspaces-volume"]);
      assert.equal((await namesIn(folder)).length, 1);

      assertDone(await classic({ ...options, volumeDir: undefined }));

      assert.deepEqual(che.idsOf(user), []);
    });
  });

  describe("that are DevWorkspaces", () => {
    it("stops each, waits, deletes it, and then removes its files", async () => {
      const metadata = { finalizers: [STORAGE_FINALIZER] };
      const names = Array.from({ length: 6 }, (_, index) => `app-${index}`);
      await fill(me.folder, await Promise.all(names.map((name) => stage.devWorkspace(me, name, "Running", metadata))));
      assert.deepEqual(codesOf(await clean()), ["workspaces-running"]);
      const phases = stage.operate(me);

      assertDone(await clean({ deleteAllWorkspaces: true }));

      await stopOperators();
      assert.deepEqual([await api.list(devWorkspace(me.namespace)), await namesIn(me.folder)], [[], []]);
      assert.deepEqual(phases, Array(6).fill("Stopped"));
    });

    it("names the finalizer that it ran out of time on, and keeps the files", async () => {
      const id = await stage.devWorkspace(me, "held", "Stopped", { finalizers: [STORAGE_FINALIZER] });
      await fill(me.folder, [id]);
      const stop = new AbortController();
      const onEvent = ({ message }) => message.includes("held by") && stop.abort();

      const cancelled = await clean({ deleteAllWorkspaces: true, signal: stop.signal, onEvent });
      const report = await clean({ deleteAllWorkspaces: true, timeout: "2s" });

      assert.deepEqual([cancelled.exitCode, report.exitCode, await namesIn(me.folder)], [8, 9, [id]]);
      assert.match(blockersOf(report)[0].cause, /workspace held to go \(held by storage.controller.devfile.io\)/);
      await api.patch(devWorkspace(me.namespace, "held"), { metadata: { finalizers: null } });
    });

    it("fails at once on one in phase Error, with the operator's message, and finishes after its advice", async () => {
      const broken = devWorkspace(me.namespace, "broken");
      await fill(me.folder, [await stage.devWorkspace(me, "broken", "Stopped", { finalizers: [STORAGE_FINALIZER] })]);
      const reset = clean({ deleteAllWorkspaces: true });
      await until(async () => !(await api.intact(broken)));
      await api.patch(broken, { status: { phase: "Error", message: "DevWorkspace PVC cleanup job failed" } });

      const [{ code, cause, next }] = blockersOf(await reset);

      assert.deepEqual(
        [code, cause],
        ["workspaces-error", "it is in phase Error: DevWorkspace PVC cleanup job failed"],
      );
      assert.deepEqual(codesOf(await clean({ dryRun: true })), ["workspaces-error"]);
      await follow(next);
      assertDone(await clean({ deleteAllWorkspaces: true }));
      assert.deepEqual(await namesIn(me.folder), []);
    });

    it("fails for a user who doesn't exist, and suggests the nearest", async () => {
      const report = await clean({ user: `${me.user}x`, namespace: undefined, deleteAllWorkspaces: true });

      const [{ code, next }] = blockersOf(report);
      assert.deepEqual([report.exitCode, code, next], [1, "workspaces-unknown-user", `Did you mean "${me.user}"?`]);
    });

    it("passes over users whose workspaces run only when it is asked to", async () => {
      const labels = { "example.com/batch": me.user };
      const [busy, idle] = [await stage.user({ labels }), await stage.user({ labels })];
      await stage.devWorkspace(busy, "app", "Running");
      for (const { folder } of [busy, idle]) await fill(folder, ["orphan"]);
      const all = { user: undefined, namespace: undefined, all: true, selector: `example.com/batch=${me.user}` };

      const report = await clean({ ...all, skipRunning: true });

      assertDone(report);
      assert.deepEqual(
        report.namespaces.filter((it) => it.skipped).map((it) => it.user),
        [busy.user],
      );
      assert.deepEqual([await namesIn(busy.folder), await namesIn(idle.folder)], [["orphan"], []]);
      assert.deepEqual(codesOf(await clean(all)), ["workspaces-running"]);
    });

    it("keeps the folder of one that the operator hasn't given its id yet", async () => {
      const { metadata } = await api.create(devWorkspace(me.namespace, "new", { spec: { started: false } }));
      const id = `workspace${metadata.uid.replaceAll("-", "").slice(0, 16)}`;
      await fill(me.folder, [id, "orphan"]);

      assertDone(await clean());

      assert.deepEqual(await namesIn(me.folder), [id]);
    });

    it("keeps the files of a workspace that is made at any moment of a sweep", async () => {
      // Each request to Che creates a DevWorkspace and its folder. Only listing folders first keeps those files.
      const ids = [];
      che.intercept = async () => {
        const id = await stage.devWorkspace(me, unique("late"));
        await fill(me.folder, [id]);
        ids.push(id);
      };
      await fill(me.folder, ["workspaceorphan"]);

      assertDone(await classic());

      assert.ok(ids.length > 2);
      assert.deepEqual(await namesIn(me.folder), ids.toSorted());
    });

    it("takes neither a missing API nor a 404 for an empty list", async () => {
      await fill(me.folder, [await stage.devWorkspace(me, "app")]);
      const cleanRewriting = (from, to) =>
        stage.behindGateway(
          (path) => path.replace(from, to),
          (kubeconfig) => clean({ kubeconfig, dryRun: true }),
        );

      assert.deepEqual(codesOf(await cleanRewriting(/^\/apis$/, "/api")), ["workspaces-no-source"]);
      assert.deepEqual(codesOf(await cleanRewriting("/devworkspaces", "/nothings")), ["workspaces-list"]);
    });

    it("stops when its lease is taken away", async () => {
      await fill(me.folder, ["orphan"]);
      await stage.devWorkspace(me, "slow", "Running");
      const cleaning = clean({ deleteAllWorkspaces: true });
      await api.remove(await until(() => api.get(leaseOf(me))));

      assert.deepEqual([codesOf(await cleaning), await namesIn(me.folder)], [["lease-lost"], ["orphan"]]);
    });

    it("goes by Che's annotation, and refuses another user's namespace or nobody's", async () => {
      const annotations = { "che.eclipse.org/username": `${me.user}@example.com` };
      const other = await stage.user({ annotations });
      await fill(other.folder, ["orphan"]);
      const wrong = [{ namespace: other.namespace }, { user: other.user, namespace: other.namespace }];
      for (const options of [...wrong, { user: undefined, namespace: "kube-system" }]) {
        assert.deepEqual(codesOf(await clean(options)), ["workspaces-owner"]);
      }
      assert.deepEqual(await namesIn(other.folder), ["orphan"]);

      assertDone(await clean({ user: `${me.user}@example.com`, namespace: undefined }));

      assert.deepEqual(await namesIn(other.folder), []);
    });

    it("refuses a user's folder that is a link to another's, the folder of all users, or one that isn't mounted", async () => {
      const other = await stage.user();
      await fill(other.folder, ["theirs"]);
      await rm(me.folder, { recursive: true });
      assertDone(await clean());
      await symlink(other.folder, me.folder);

      assert.deepEqual(codesOf(await clean()), ["workspaces-volume"]);
      assert.deepEqual(codesOf(await clean({ volumeDir: stage.dir })), ["workspaces-volume"]);
      assert.deepEqual(codesOf(await clean({ volumeDir: join(stage.dir, "no/{namespace}") })), ["workspaces-volume"]);

      assert.deepEqual(await namesIn(other.folder), ["theirs"]);
    });
  });

  describe("through a pod", () => {
    let node;
    const served = new Set();
    before(async () => (node = await startNode(stage.kube, (namespace) => served.has(namespace))));
    beforeEach(() => served.add(me.namespace));
    afterEach(() => served.clear());
    after(() => node.stop());
    const byPod = (options) => clean({ volumeDir: undefined, image: "pulumi-unwind", ...options });
    const pods = () => api.list(object("v1", "Pod", me.namespace));

    it("removes folders of any name, spares the rest, and leaves no pod, under the restricted policy", async () => {
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await api.patch(object("v1", "Namespace", undefined, me.namespace), { metadata: { labels } });
      const folder = await stage.claim(node, me, "claim-devworkspace");
      const odd = [
        "two words",
        "-rf",
        "*",
        "$(HOME)",
        "`id`; x",
        "new\nline",
        "ünï 名前",
        "__proto__",
        "x".repeat(255),
      ];
      const spared = [await stage.devWorkspace(me, "app"), ".hidden", "lost+found", "backup (1)", "cache-1"];
      await fill(folder, [...odd, ...spared]);
      await mkdir(Buffer.concat([Buffer.from(`${folder}/`), Buffer.from([0xff, 0xfe])]));
      await fill(me.folder, ["outside"]);
      await Promise.all([symlink(me.folder, join(folder, "link")), symlink(me.folder, join(folder, "-rf/link"))]);
      await writeFile(join(folder, "notes.txt"), "");
      const keep = "backup (1)|cache-*";

      const plan = await byPod({ keep, dryRun: true });
      assert.equal((await namesIn(folder)).length, 17);
      const report = await byPod({ keep });

      assertDone(report);
      assert.deepEqual(await namesIn(folder), [...spared, "link", "notes.txt"].sort());
      assert.deepEqual([await namesIn(me.folder), await pods()], [["outside"], []]);
      assert.equal(
        JSON.stringify(outcomesOf(plan)).replaceAll("planned", "removed"),
        JSON.stringify(outcomesOf(report)),
      );
    });

    it("succeeds without a claim, and leaves classic Che's alone while Che isn't asked", async () => {
      const folder = await stage.claim(node, me, "claim-che-workspace");
      await fill(folder, che.add(me.user));

      const report = await byPod({ deleteAllWorkspaces: true });

      assertDone(report);
      assert.match(report.namespaces[0].warnings.join(), /claim-che-workspace isn't swept/);
      assert.equal((await namesIn(folder)).length, 1);
    });

    it("resets DevWorkspaces on claim-che-workspace, which their operator prefers, and spares classic Che's", async () => {
      const folder = await stage.claim(node, me, "claim-che-workspace");
      const classicIds = che.add(me.user);
      await fill(folder, [await stage.devWorkspace(me, "app"), "orphan", ...classicIds]);

      assertDone(await byPod({ deleteAllWorkspaces: true }));

      assert.deepEqual(await namesIn(folder), classicIds);
    });

    it("follows the operator's config and label to the claim, and gives its pods their settings", async () => {
      const definition = crd("controller.devfile.io", "DevWorkspaceOperatorConfig", { versions: ["v1alpha1"] });
      await api.create(definition).catch(() => api.served(definition));
      const config = (name, workspace) =>
        object("controller.devfile.io/v1alpha1", "DevWorkspaceOperatorConfig", me.namespace, name, {
          config: { workspace },
        });
      await api.create(
        config("referenced", { pvcName: "configured", podSecurityContext: { runAsUser: 4321 } }),
        config("devworkspace-operator-config", { pvcName: "doubtful" }),
      );
      const names = ["configured", "labelled", "doubtful", "database"];
      const folders = await Promise.all(names.map((name) => stage.claim(node, me, name)));
      const labels = { "controller.devfile.io/devworkspace_pvc_type": "per-user" };
      await api.patch(object("v1", "PersistentVolumeClaim", me.namespace, "labelled"), { metadata: { labels } });
      const id = await stage.devWorkspace(me, "app");
      const attributes = {
        "controller.devfile.io/devworkspace-config": { namespace: me.namespace, name: "referenced" },
      };
      await api.patch(devWorkspace(me.namespace, "app"), { spec: { template: { attributes } } });
      for (const folder of folders) await fill(folder, [id, "data"]);

      const reset = byPod({ deleteAllWorkspaces: true, podSettings: { nodeSelector: { pool: "tools" } } });
      const { spec } = await until(async () => (await pods())[0]);

      assertDone(await reset);
      assert.deepEqual(await Promise.all(folders.map(namesIn)), [[], [], ["data"], ["data", id]]);
      assert.deepEqual([spec.securityContext.runAsUser, spec.nodeSelector], [4321, { pool: "tools" }]);
    });

    it("fails a reset that leaves a workspace's folder in a claim that nothing names, and says how to sweep it", async () => {
      const folder = await stage.claim(node, me, "unknown");
      await fill(folder, [await stage.devWorkspace(me, "app")]);

      const report = await byPod({ deleteAllWorkspaces: true });

      assert.deepEqual([report.result, codesOf(report)], ["failed", ["workspaces-volume"]]);
      assert.match(blockersOf(report)[0].next, /--claims unknown/);
      assertDone(await byPod({ deleteAllWorkspaces: true, claims: ["unknown"] }));
      assert.deepEqual(await namesIn(folder), []);
    });

    it("waits for a workspace's own claim to go, and fails on one that never would", async () => {
      const labels = { "controller.devfile.io/devworkspace_pvc_type": "per-workspace" };
      const ownClaim = (id) =>
        object("v1", "PersistentVolumeClaim", me.namespace, `storage-${id}`, { metadata: { labels } });
      const [id, stray] = [await stage.devWorkspace(me, "app"), "workspacez"];
      for (const it of [id, stray]) await stage.claim(node, me, `storage-${it}`);
      const owner = await api.get(devWorkspace(me.namespace, "app"));
      await api.patch(ownClaim(id), held(ownedBy(ownClaim(id), owner), "example.com/slow"));
      await api.patch(ownClaim(stray), ownClaim(stray));
      // Kubernetes' garbage collector takes up to 30 s to learn of a new kind, so the test does its work.
      const collect = () =>
        api.patch(ownClaim(id), { metadata: { finalizers: null } }).then(() => api.remove(ownClaim(id)));
      const onEvent = ({ message }) => message.includes(`storage-${id} to go`) && collect();

      const [{ object: named, next }] = blockersOf(await byPod({ deleteAllWorkspaces: true, onEvent }));

      assert.deepEqual(
        [named, await api.exists(ownClaim(id))],
        [`PersistentVolumeClaim ${me.namespace}/storage-${stray}`, false],
      );
      await follow(next);
      assertDone(await byPod({ deleteAllWorkspaces: true }));
    });

    it("removes a pod that never ends when it is stopped, and one that a killed cleaning left", async () => {
      await stage.claim(node, me, "claim-devworkspace");
      const stop = new AbortController();
      const cleaning = byPod({ image: "never-runs", signal: stop.signal });
      const [{ metadata, spec }] = await until(async () => (await pods()).length > 0 && pods());
      stop.abort();
      assert.deepEqual([(await cleaning).result, await pods()], ["cancelled", []]);
      await api.create(object("v1", "Pod", me.namespace, "left", { metadata: { labels: metadata.labels }, spec }));

      assertDone(await byPod({ claims: ["none"] }));

      assert.deepEqual(await pods(), []);
    });

    it("reports a pod that is evicted or has no image, in the kubelet's words, and removes it", async () => {
      await stage.claim(node, me, "claim-devworkspace");
      served.clear();
      const unpulled = { name: "sweep", state: { waiting: { reason: "ImagePullBackOff" } } };
      for (const [status, words] of [
        [{ phase: "Failed", reason: "Evicted" }, "Failed: Evicted"],
        [{ containerStatuses: [unpulled] }, "Pending: ImagePullBackOff"],
      ]) {
        const cleaning = byPod();
        const { metadata } = await until(async () => (await pods())[0]);
        await api.patch(object("v1", "Pod", me.namespace, metadata.name), { status }, "/status");

        const [{ code, cause }] = blockersOf(await cleaning);

        assert.deepEqual([code, cause, await pods()], ["workspaces-volume", words, []]);
      }
    });
  });

  describe("on the command line", () => {
    it("deletes nothing without a confirmation, or after a slip in --dry-run", async () => {
      const world = await createWorld({ env: { KUBECONFIG: stage.kube.kubeconfigPath } });
      await fill(me.folder, ["orphan"]);
      const run = (...args) => world.spawn(["workspaces", ...args, "-u", me.user, "--volume-dir", stage.volumeDir]);
      const slips = [["clean", "--dryrun"], ["clean", "--dry-run=yes"], ["list"]];

      const [dry, unasked, ...refused] = await Promise.all([
        run("clean", "--dry-run"),
        run("clean"),
        ...slips.map((args) => run(...args, "--yes")),
      ]);

      assert.match(dry.stdout, /succeeded\n {2}should remove orphan$/);
      assert.match(unasked.stdout, /\[unconfirmed\]/);
      assert.deepEqual(
        [dry, unasked, ...refused].map(({ exitCode }) => exitCode),
        [0, 1, 2, 2, 2],
      );
      assert.deepEqual(await namesIn(me.folder), ["orphan"]);
    });

    it("cleans all users in the manual's beforeDestroy hook", async () => {
      const labels = { "example.com/batch": prefix };
      const users = [await stage.user({ labels }), await stage.user({ labels })];
      for (const it of [...users, me]) await fill(it.folder, [await stage.devWorkspace(it, "app")]);
      const manual = await readFile(join(ROOT, "docs/service.md"), "utf8");
      const { hooks } = parse(/```yaml\n(components:[^`]*)```/.exec(manual)[1]).components.keycloak;
      const world = await createWorld();
      const kubeconfig = parse(stage.kube.kubeconfig);
      kubeconfig.contexts[0].name = "dev";
      await writeFile(join(world.dir, "kubeconfig"), JSON.stringify(kubeconfig));
      const ours = `--selector example.com/batch=${prefix} --volume-dir '${stage.volumeDir}' --kubeconfig kubeconfig`;
      const beforeDestroy = `${hooks.beforeDestroy.trim().replace("npx unwind", `node '${CLI}'`)} ${ours}`;
      await plantStack(world, "keycloak", "dev");
      await world.configure({ components: { keycloak: { hooks: { beforeDestroy } } } });

      const report = await world.destroy();

      assert.equal(report.exitCode, 0, JSON.stringify(report));
      const left = async (it) =>
        (await api.list(devWorkspace(it.namespace))).length + (await namesIn(it.folder)).length;
      assert.deepEqual(await Promise.all([...users, me].map(left)), [0, 0, 2]);
    });
  });
});
