import assert from "node:assert/strict";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Ajv } from "ajv";
import { execa } from "execa";
import { decodeJwt, decodeProtectedHeader, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { pino } from "pino";
import { Registry } from "prom-client";
import { request } from "undici";
import { parseAllDocuments } from "yaml";
import { ROOT } from "../../lab/checkout.js";
import { startService } from "../../src/service/service.js";
import { startChe } from "../support/che.js";
import { namespace, object, until } from "../support/kube.js";
import { certificateChain, tlsFront } from "../support/network.js";
import { startNode } from "../support/node.js";
import { stopOperators } from "../support/operators.js";
import { stageRealm } from "../support/realm.js";
import { devWorkspace, fill, leaseOf, namesIn, stageUsers } from "../support/workspaces.js";
import { createWorld, removeWorlds, unique } from "../support/world.js";

const ALL = "delete-all-workspaces=true";

describe("the workspace service", () => {
  const prefix = unique("http");
  const [lines, services] = [[], []];
  let stage, api, realm, che, world, service, me, other, operator, brief;

  async function start({ settings, realm: realmSettings, ...more } = {}) {
    const log = pino({}, { write: (line) => lines.push(line) });
    const options = {
      realm: { issuer: realm.issuer, audience: "unwind", adminRole: "workspace-admin", ...realmSettings },
      settings: {
        kubeconfig: stage.kube.kubeconfig,
        env: {},
        cheUrl: che.url,
        volumeDir: stage.volumeDir,
        ...settings,
      },
    };
    services.push(
      await startService({ ...options, version: "1", port: 0, ...more }, { log, registry: new Registry() }),
    );
    return services.at(-1);
  }

  /** As `me`, unless `as` or `headers` say otherwise. A `body` makes it a POST. */
  async function call(
    query,
    { at = service, as = me, body, method = body === undefined ? "GET" : "POST", ...more } = {},
  ) {
    const headers = {
      "x-request-id": "request-1",
      "x-identity-id": as.id,
      "x-user-namespace": as.namespace,
      authorization: `Bearer ${as.token}`,
      ...(body !== undefined && { "content-type": "application/json" }),
      ...more.headers,
    };
    const text = typeof body === "object" ? JSON.stringify(body) : body;
    const reply = await request(`${at.url}/cleanWorkspaces?${query}`, { ...more, method, headers, body: text });
    return { status: reply.statusCode, headers: reply.headers, ...(await reply.body.json().catch(() => {})) };
  }
  const verdict = ({ status, code, blockers }) => [status, code, blockers?.[0]?.code];
  const DONE = [200, 0, undefined];

  /** A running workspace and an orphan. Resolves to a check that neither has changed. */
  async function stageUntouched(user = me) {
    const [id] = che.add(user.user, 1, { status: "RUNNING" });
    await fill(user.folder, [id, "orphan"]);
    return async () =>
      assert.deepEqual([che.workspaces.get(id)?.status, await namesIn(user.folder)], ["RUNNING", ["orphan", id]]);
  }

  /** Holds back Che's answers to deletes, after `passing` of them. `reached` resolves at the first that is held. */
  function holdDeletes(passing = 0) {
    const gate = {};
    const opened = new Promise((resolve) => (gate.open = resolve));
    gate.reached = new Promise((resolve) => {
      che.intercept = ({ method }) => (method === "DELETE" && passing-- <= 0 ? (resolve(), opened) : undefined);
    });
    return gate;
  }

  before(async () => {
    [stage, che, world] = await Promise.all([stageUsers(prefix), startChe(), createWorld()]);
    api = stage.api;
    const users = [await stage.user(), await stage.user()];
    realm = await stageRealm(users.map(({ user }) => user));
    [me, other] = await Promise.all(users.map(async (it) => ({ ...it, ...(await realm.signIn(it.user)) })));
    [operator, brief] = [await realm.signIn("operator"), await realm.signIn(me.user, { client: "brief" })];
    service = await start();
  });
  beforeEach(async () => {
    che.intercept = undefined;
    che.workspaces.clear();
    lines.length = 0;
    for (const { folder } of [me, other]) {
      for (const name of await namesIn(folder)) await rm(join(folder, name), { recursive: true });
    }
  });
  after(async () => {
    await Promise.all([...services.map((it) => it.stop()), stopOperators()]);
    await Promise.all([che.stop(), realm.remove(), stage.remove(), removeWorlds()]);
  });

  it("removes orphans by a GET, with a line for each entry, as its OpenAPI document says", async () => {
    const [id] = che.add(me.user);
    await fill(me.folder, [id, "orphan", "a\nkeeping b", "cache", ".hidden", "lost+found"]);

    const reply = await call("keep=cach%3F|other");

    assert.deepEqual([reply.status, reply.code, reply.message], [200, 0, ""]);
    assert.equal(
      reply.details,
      `skipping .hidden\nremoving "a\\nkeeping b"\nskipping cache\nskipping lost+found\nremoving orphan\nkeeping ${id}\n`,
    );
    assert.deepEqual(await namesIn(me.folder), [".hidden", "cache", "lost+found", id]);
    const { components, paths } = await (await fetch(`${service.url}/openapi.json`)).json();
    const ajv = new Ajv();
    assert.ok(ajv.validate(components.schemas.Reply, reply), ajv.errorsText());
    for (const path of Object.keys(paths).slice(1)) assert.equal((await fetch(service.url + path)).status, 200);
    assert.match(await (await fetch(`${service.url}/cleanWorkspaces/help`)).text(), /delete-all-workspaces +Stop/);
  });

  it("stops 95 workspaces in a dry run and says so, then deletes them by a POST, with an audit line each", async () => {
    const ids = che.add(me.user, 95, { status: "RUNNING" }).sort();
    await fill(me.folder, ids);
    const untouched = await stageUntouched(other);
    assert.deepEqual(verdict(await call("")), [409, 1, "workspaces-running"]);

    const dry = await call(`${ALL}&dry-run=TRUE`);

    assert.deepEqual(verdict(dry), DONE);
    assert.equal(dry.details, ids.map((id) => `should remove ${id}\n`).join(""));
    assert.deepEqual(dry.warnings, ["this dry run stopped 95 running workspaces, and deleted nothing"]);
    assert.ok(ids.every((id) => che.workspaces.get(id).status === "STOPPED"));
    assert.deepEqual(await namesIn(me.folder), ids);

    const reply = await call("", { body: { "delete-all-workspaces": "True", "dry-run": false } });

    assert.deepEqual([verdict(reply), che.idsOf(me.user), await namesIn(me.folder)], [DONE, [], []]);
    await untouched();
    const audits = lines.map((line) => JSON.parse(line));
    assert.deepEqual(
      audits.map((it) => [it.requestId, it.identityId, it.status, it.deleted, it.removed]),
      [409, 200, 200].map((status, at) => ["request-1", me.id, status, ...(at === 2 ? [95, 95] : [0, 0])]),
    );
    assert.match(await (await fetch(`${service.url}/metrics`)).text(), /^unwind_workspaces_deleted_total 95$/m);
  });

  it("never deletes on a request that may have meant a dry run, or that is malformed", async () => {
    const untouched = await stageUntouched();
    const body = { "delete-all-workspaces": true };
    const requests = [
      ...["dryrun=true", "dry-run", "dry-run=yes", "dry-run=true&dry-run=false"].map((it) => [400, `${ALL}&${it}`]),
      ...["keep=../*", "command-timeout=soon", `che-server=${che.url}`].map((it) => [400, `${ALL}&${it}`]),
      [400, `${ALL};dry-run=true`],
      [400, "dry-run=true", { body }],
      [400, ALL, { method: "GET", body: { "dry-run": true } }],
      [400, "", { body: '{"delete-all-workspaces":true,"dry-run":true,"dry-run":false}' }],
      ...["", "[]", "null", "{"].map((text) => [400, "", { body: text }]),
      [400, "", { method: "POST" }],
      [413, "", { body: { ...body, keep: "x".repeat(17_000) } }],
      [415, "", { body: ALL, headers: { "content-type": "application/x-www-form-urlencoded" } }],
      ...["x-request-id", "x-identity-id", "x-user-namespace"].map((it) => [
        400,
        ALL,
        { headers: { [it]: undefined } },
      ]),
      [400, ALL, { headers: { "x-user-namespace": `../${me.namespace}` } }],
      [404, ALL, { method: "DELETE" }],
    ];
    for (const [status, query, options] of requests) {
      assert.deepEqual(
        verdict(await call(query, options)),
        [status, 1, "request-invalid"],
        JSON.stringify([query, options]),
      );
    }
    assert.equal((await call(ALL, { method: "HEAD" })).status, 404);
    assert.match((await call("dryrun=true")).message, /Did you mean "dry-run"\?/);
    await untouched();
  });

  it("gives another user 403, and lets an administrator clean for them", async () => {
    const untouched = await stageUntouched();
    const withMyIdentity = { as: { ...me, token: other.token } };
    const inMyNamespace = { as: { ...other, namespace: me.namespace } };
    const asOperator = { as: { ...me, token: operator.token } };

    assert.deepEqual(verdict(await call(ALL, withMyIdentity)), [403, 1, "token-forbidden"]);
    assert.deepEqual(verdict(await call(ALL, { as: { ...me, id: other.id } })), [403, 1, "token-forbidden"]);
    assert.deepEqual(verdict(await call(ALL, inMyNamespace)), [403, 1, "workspaces-owner"]);
    const at = await start({ realm: { adminRole: undefined }, always200: true });
    assert.deepEqual(verdict(await call(ALL, { ...asOperator, at })), [200, 1, "token-forbidden"]);
    await untouched();

    const operators = che.add("operator");
    assert.deepEqual(verdict(await call(ALL, asOperator)), DONE);
    assert.deepEqual([[...che.workspaces.keys()], await namesIn(me.folder)], [operators, []]);
  });

  it("lets one replica at a time have a namespace, and limits the cleanings in flight", async () => {
    await fill(me.folder, che.add(me.user, 3));
    const [small, impatient] = [
      await start({ maxRequests: 1, maxQueued: 0 }),
      await start({ settings: { lockWait: "0s" } }),
    ];
    const gate = holdDeletes();
    const first = call(ALL, { at: small });
    await gate.reached;
    const second = call(ALL);

    assert.deepEqual(verdict(await call(ALL, { at: impatient })), [409, 1, "workspaces-busy"]);
    assert.deepEqual(verdict(await call(ALL, { at: impatient, as: other })), DONE);
    assert.deepEqual(verdict(await call(ALL, { at: small, as: other })), [429, 1, "service-busy"]);
    gate.open();

    const replies = await Promise.all([first, second]);
    assert.deepEqual(replies.map(verdict), [DONE, DONE]);
    assert.deepEqual([...replies.map((it) => it.entries.length), await namesIn(me.folder)], [3, 0, []]);
  });

  it("serves others while one user floods it, and queues a burst of 100 users", async () => {
    const [slow] = che.add(me.user, 1, { status: "STOPPING" });
    const at = await start({ maxRequests: 4 });
    const statuses = [];
    const flood = Array.from({ length: 100 }, async () => statuses.push((await call(ALL, { at })).status));
    await until(() => statuses.length === 92);

    const burst = Array.from({ length: 100 }, (_, index) => {
      return call("", { at, as: { ...operator, namespace: `${prefix}-${index}-che` } });
    });
    const replies = await Promise.all([call(ALL, { at, as: other }), ...burst]);
    che.workspaces.get(slow).status = "STOPPED";
    await Promise.all(flood);

    assert.deepEqual(replies.map(verdict), Array(101).fill(DONE));
    assert.deepEqual(statuses, [...Array(92).fill(429), ...Array(8).fill(200)]);
  });

  it("says that nothing was found for a user who doesn't exist, and names no other user", async () => {
    const reply = await call(ALL, { as: { ...operator, namespace: `x${me.namespace.slice(1)}` } });

    assert.deepEqual(verdict(reply), DONE);
    assert.match(reply.warnings.join(), /^nothing was found: there is no Namespace/);
    assert.ok(!JSON.stringify(reply).includes(me.user));
  });

  it("names users as Che does: by any claim, with a prefix, or by their id", async () => {
    const annotations = { "che.eclipse.org/username": `oidc:${me.user}@example.com` };
    const places = [await stage.user({ annotations }), await stage.user({ namespace: `che-${me.id}` })];
    const [byEmail, byId] = places.map(({ namespace }) => ({ ...me, namespace }));
    for (const { folder } of places) await fill(folder, ["orphan"]);
    assert.match((await call("", { as: byEmail })).message, /doesn't belong to.*--username-claim/);

    const at = await start({
      realm: { usernameClaim: "email", usernamePrefix: "oidc:" },
      settings: { namespaceTemplate: "che-{userid}", cheUrl: undefined },
    });

    for (const as of [byEmail, byId]) {
      assert.equal((await call("", { at, as: { ...other, namespace: as.namespace } })).status, 403);
      assert.deepEqual(verdict(await call("", { at, as })), DONE);
    }
    assert.deepEqual(await Promise.all(places.map(({ folder }) => namesIn(folder))), [[], []]);
  });

  it("says that the audience is wrong, and takes a stock client's token once it has the manual's mapper", async () => {
    const signIn = async () => ({ ...me, ...(await realm.signIn(me.user, { client: "stock" })) });
    const refused = await call("", { as: await signIn() });
    assert.equal(refused.status, 401);
    assert.match(refused.message, /its audience is \w+, not unwind. Give client stock an Audience mapper/);

    const manual = await readFile(join(ROOT, "docs/service.md"), "utf8");
    await realm.addMapper("stock", JSON.parse(/<<'EOF'\n([^]*?)\nEOF/.exec(manual)[1]));

    assert.deepEqual(verdict(await call("", { as: await signIn() })), DONE);
  });

  it("sweeps from the chart's CronJob, with its rights alone, and lists whom it passed over", async () => {
    const home = unique(prefix);
    const [busy, idle] = [await stage.user(), await stage.user()];
    const values = `maintenance.enabled=true,maintenance.suspend=true,service.namespaces={${busy.namespace},${idle.namespace}}`;
    const tool = (name, ...args) =>
      execa(name, args, { cwd: ROOT, env: { ...world.env, KUBECONFIG: stage.kube.kubeconfigPath }, extendEnv: false });
    const chart = ["deploy/chart", "-n", home, "-s", "templates/maintenance.yaml"];
    const { stdout } = await tool("helm", "template", "test", ...chart, "--set", values);
    const objects = [namespace(home), ...parseAllDocuments(stdout).map((it) => it.toJS())];
    const node = await startNode(stage.kube, (it) => [home, idle.namespace].includes(it));
    try {
      await api.create(...objects);
      await stage.devWorkspace(busy, "app", "Running");
      const [folder, id] = [await stage.claim(node, idle, "claim-devworkspace"), await stage.devWorkspace(idle, "app")];
      await fill(folder, [id, "orphan"]);

      await tool("kubectl", "create", "job", "now", "-n", home, "--from=cronjob/test-maintenance");

      const hasEnded = ({ status }) => ["Succeeded", "Failed"].includes(status.phase);
      const pod = await until(async () => (await api.list(object("v1", "Pod", home))).find(hasEnded), 120_000);
      const log = await readFile(node.pod(home, pod.metadata.name).server.log, "utf8");
      assert.deepEqual([pod.status.phase, await namesIn(folder)], ["Succeeded", [id]], log);
      assert.match(log, new RegExp(`Skipped, as their workspaces run: ${busy.user}`));
      assert.doesNotMatch(log, /warning/);
    } finally {
      await node.stop();
      await Promise.all(objects.map(api.remove));
    }
  });

  it("gives 504 when command-timeout runs out, naming the workspace, and 502 when Che fails", async () => {
    const ids = che.add(me.user, 1, { status: "STOPPING" });
    await fill(me.folder, ids);

    const late = await call(`${ALL}&command-timeout=2`);
    che.intercept = () => [500];

    assert.deepEqual(verdict(late), [504, 1, "timed-out"]);
    assert.match(late.message, /to stop \(STOPPING\)/);
    assert.deepEqual([verdict(await call(ALL)), await namesIn(me.folder)], [[502, 1, "che-failed"], ids]);
  });

  it("finishes for a caller that hung up, and on shutdown; and tidies up after the grace", async () => {
    await fill(me.folder, che.add(me.user));
    const [patient, hasty, hangUp] = [await start(), await start({ grace: "0s" }), new AbortController()];
    let gate = holdDeletes();
    const cut = call(ALL, { at: hasty });
    await gate.reached;
    await hasty.stop();
    assert.deepEqual([verdict(await cut), await api.exists(leaseOf(me))], [[503, 1, "cancelled"], false]);

    gate = holdDeletes();
    const left = call(ALL, { at: patient, signal: hangUp.signal });
    await gate.reached;
    hangUp.abort();
    await assert.rejects(left);
    const stopped = patient.stop();
    gate.open();
    await stopped;

    assert.deepEqual([che.idsOf(me.user), await namesIn(me.folder), JSON.parse(lines.at(-1)).removed], [[], [], 1]);
  });

  it("is finished by the next request after a kill midway, once the lease has run out", async () => {
    await fill(me.folder, che.add(me.user, 10));
    const flags = ["--port", "0", "--che-url", che.url, "--volume-dir", stage.volumeDir];
    const env = { KUBECONFIG: stage.kube.kubeconfigPath };
    const issuerless = world.spawn(["serve", ...flags], { env });
    const child = world.spawn(["serve", "--issuer", realm.issuer, ...flags], { env });
    try {
      const at = JSON.parse((await child[Symbol.asyncIterator]().next()).value);
      const gate = holdDeletes(4);
      const killed = call(ALL, { at });
      await gate.reached;
      child.kill("SIGKILL");
      await assert.rejects(killed);
    } finally {
      child.kill("SIGKILL");
    }
    che.intercept = undefined;
    assert.deepEqual([che.idsOf(me.user).length, (await namesIn(me.folder)).length], [6, 10]);
    assert.equal((await call(ALL, { at: await start({ settings: { lockWait: "0s" } }) })).status, 409);
    await api.patch(leaseOf(me), { spec: { leaseDurationSeconds: 1 } });

    assert.deepEqual(verdict(await call(ALL)), DONE);

    assert.deepEqual([che.idsOf(me.user), await namesIn(me.folder), await api.exists(leaseOf(me))], [[], [], false]);
    assert.match((await issuerless).stderr, /Missing required argument: issuer/);
  });

  it("runs from the chart, with its rights alone, trusting its private CA, on DevWorkspaces and through pods", async () => {
    const home = unique(prefix);
    const [chain, { origin, pathname }] = [await certificateChain(world.dir), new URL(realm.issuer)];
    const front = await tlsFront(chain, origin);
    const jwksUrl = `${front.url}${pathname}/protocol/openid-connect/certs`;
    const authority = object("v1", "ConfigMap", home, "company-ca", { data: { "ca.crt": chain.root.cert } });
    const values = {
      enabled: true,
      replicas: 1,
      issuer: realm.issuer,
      namespaces: [me.namespace],
      args: [`--jwks-url=${jwksUrl}`],
    };
    const chart = [
      join(ROOT, "deploy/chart"),
      "-n",
      home,
      "-s",
      "templates/service.yaml",
      "--set",
      "ca.configMapName=company-ca",
    ];
    const args = ["template", "test", ...chart, "--set-json", `service=${JSON.stringify(values)}`];
    const { stdout } = await execa("helm", args, { env: world.env, extendEnv: false });
    const objects = [namespace(home), authority, ...parseAllDocuments(stdout).map((it) => it.toJS())];
    const node = await startNode(stage.kube, (it) => [home, me.namespace].includes(it));
    try {
      await api.create(...objects);
      const folder = await stage.claim(node, me, "claim-devworkspace");
      await fill(folder, [await stage.devWorkspace(me, "app", "Running"), "orphan"]);
      stage.operate(me);
      const isReady = ({ status }) => status.containerStatuses?.[0].ready;
      const pod = await until(async () => (await api.list(object("v1", "Pod", home))).find(isReady), 120_000);
      const at = { url: `http://${node.pod(home, pod.metadata.name).context.address}:8080` };

      assert.deepEqual(verdict(await call(ALL, { at })), DONE);

      const left = [devWorkspace(me.namespace), object("v1", "Pod", me.namespace), leaseOf(me)].map(api.list);
      assert.deepEqual(await Promise.all([...left, namesIn(folder)]), [[], [], [], []]);
      assert.deepEqual(verdict(await call(ALL, { at, as: other })), [502, 1, "workspaces-cluster"]);
      const untrusting = await start({ realm: { jwksUrl } });
      assert.deepEqual(verdict(await call(ALL, { at: untrusting })), [503, 1, "keys-unavailable"]);
    } finally {
      await Promise.all([node.stop(), front.stop()]);
      await Promise.all(objects.map(api.remove));
    }
  });

  it("gives 401 for a token that is forged, expired, or for another audience or issuer, and logs none", async () => {
    const untouched = await stageUntouched();
    const [header, claims] = [decodeProtectedHeader(me.token), decodeJwt(me.token)];
    const signed = (key, alg) => new SignJWT(claims).setProtectedHeader({ ...header, alg }).sign(key);
    const tokens = {
      "another key": await signed((await generateKeyPair("RS256")).privateKey, "RS256"),
      "a shared secret": await signed(new Uint8Array(32), "HS256"),
      unsigned: new UnsecuredJWT(claims).encode(),
      altered: other.token.split(".").with(1, me.token.split(".")[1]).join("."),
      "another audience": (await realm.signIn(me.user, { client: "other" })).token,
      "another issuer": (await realm.signIn(me.user, { host: "localhost" })).token,
      "an ID token": (await realm.signIn(me.user, { client: "unwind" })).idToken,
      expired: await sleep(Math.max(0, (decodeJwt(brief.token).exp + 6) * 1000 - Date.now()), brief.token),
      "no token": "",
    };

    for (const [what, token] of Object.entries(tokens)) {
      const reply = await call(`${ALL}&token=${token}`, { as: { ...me, token } });

      assert.deepEqual(
        [...verdict(reply), reply.headers["www-authenticate"]],
        [401, 1, "token-invalid", "Bearer"],
        what,
      );
      assert.ok(!token || !(JSON.stringify(reply) + lines.join()).includes(token.split(".")[1]), what);
    }
    assert.equal(lines.length, 9);
    const keyless = await start({ realm: { jwksUrl: `${service.url}/no-keys` } });
    assert.deepEqual(verdict(await call(ALL, { at: keyless })), [503, 1, "keys-unavailable"]);
    await untouched();
  });

  it("takes tokens of a new key without a restart, and still those of the old", async () => {
    assert.deepEqual(verdict(await call("")), DONE);
    await Promise.all([realm.rotateKeys(), sleep(1000)]);
    const { token } = await realm.signIn(me.user);
    assert.notEqual(decodeProtectedHeader(token).kid, decodeProtectedHeader(me.token).kid);

    assert.deepEqual([verdict(await call("", { as: { ...me, token } })), verdict(await call(""))], [DONE, DONE]);
  });
});
