// Answers that a real API server can't be made to give on demand, from a small one on loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { listDrainTargets } from "../../../src/kubernetes/drain/targets.js";
import { Client, Connection } from "../../../src/kubernetes/client/client.js";
import { DeletionWatcher } from "../../../src/kubernetes/drain/deletion-watcher.js";
import { CONFIG_MAP, NAMESPACE } from "../../../src/kubernetes/objects/kinds.js";
import { listObjects, getObject, objectOf } from "../../../src/kubernetes/objects/objects.js";
import { probe } from "../../../src/kubernetes/client/probe.js";
import { until } from "../../support/kube.js";

describe("the Kubernetes client", () => {
  let server;
  const item = (name, uid = name) => ({ metadata: { name, uid } });

  /** `answer` gets the URL and the request, and returns `[status, body, headers]`, or nothing to stay silent. */
  async function clientOf(answer, user = {}) {
    server = createServer((request, response) => {
      const [status, body, headers] = answer(new URL(request.url, "http://127.0.0.1"), request) ?? [];
      if (status) response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const cluster = { server: `http://127.0.0.1:${server.address().port}` };
    return new Client(new Connection({ cluster, user, env: {}, dir: "." }));
  }
  const stop = () => (server.closeAllConnections(), new Promise((resolve) => server.close(resolve)));
  afterEach(stop);

  it("pages a list of metadata, and comes back after a 429", async () => {
    let throttled = false;
    const client = await clientOf(({ searchParams }, { headers }) => {
      if (!headers.accept.includes("PartialObjectMetadataList") || !searchParams.has("limit")) return [400, ""];
      if (!searchParams.has("continue")) return [200, { metadata: { continue: "more" }, items: [item("a")] }];
      if (throttled) return [200, { metadata: {}, items: [item("b")] }];
      throttled = true;
      return [429, {}, { "retry-after": "0.05" }];
    });
    assert.deepEqual(
      (await listObjects(client, CONFIG_MAP)).map(({ name }) => name),
      ["a", "b"],
    );
  });

  it("gives up on a server that never answers", async () => {
    const client = await clientOf(() => undefined);
    await assert.rejects(client.request({ path: "/api", within: 50 }), { code: "ETIMEDOUT" });
  });

  it("takes no gateway's 404 for an absence", async () => {
    const client = await clientOf(({ pathname }) => [
      404,
      pathname.endsWith("gone") ? { reason: "NotFound" } : "<html>",
    ]);
    assert.equal(await getObject(client, { kind: NAMESPACE, name: "gone" }), undefined);
    await assert.rejects(getObject(client, { kind: NAMESPACE, name: "shop" }), { status: 404 });
    await assert.rejects(listObjects(client, NAMESPACE), { status: 404 });
  });

  it("calls a list that fails a blocker, never empty", async () => {
    const client = await clientOf(() => [500, { message: "conversion webhook failed" }]);
    const cluster = { client, kinds: [CONFIG_MAP], unavailable: [] };
    const { failures } = await listDrainTargets(cluster, { namespaces: new Set(["shop"]) }, {});
    assert.match(failures[0].blocker.cause, /can't be listed.*conversion webhook failed/);
  });

  it("lists again when a watch expires, and tells a namesake from the object", async () => {
    let expired = false;
    const client = await clientOf(({ searchParams }) => {
      if (!searchParams.has("watch")) return [200, { metadata: {}, items: [item("a", expired ? "new" : "old")] }];
      expired = true;
      return [200, { type: "ERROR", object: { code: 410 } }];
    });
    const watcher = new DeletionWatcher(client, [objectOf(NAMESPACE, item("a", "old"))]);
    await until(() => watcher.remaining.size === 0, 10_000);
    assert.ok(expired);
  });

  it("runs a credential plugin again once its token is rejected", async () => {
    const tokens = [];
    const script = "console.log(JSON.stringify({ status: { token: String(process.pid) } }))";
    const client = await clientOf((_, { headers }) => [tokens.push(headers.authorization) === 1 ? 401 : 200, {}], {
      exec: { command: process.execPath, args: ["-e", script] },
    });
    await Promise.all([1, 2, 3].map(async () => client.request({ path: "/api" })));
    assert.equal(new Set(tokens).size, 2);
  });

  describe("as a probe", () => {
    const missingPlugin = { exec: { command: "/nowhere/get-token" } };
    const cases = [
      ["a gateway with nothing behind it", [503, "<html>"], "dead"],
      ["a 401", [401, { message: "Unauthorized" }], "kubernetes-credentials"],
      ["a login page", [200, "<html>"], "kubernetes-not-api"],
      ["a redirect", [302, ""], "kubernetes-not-api"],
      ["a redirect that Go would follow", [307, ""], "unchecked"],
      ["a 404", [404, ""], "kubernetes-not-api"],
      ["a live server, and no plugin", [403, {}], "kubernetes-credentials", missingPlugin],
      ["a dead server, and no plugin", [502, ""], "dead", missingPlugin],
    ];
    for (const [what, answer, expected, user] of cases) {
      it(`calls ${what}: ${expected}`, async () => {
        const { status, code = status } = await probe(await clientOf(() => answer, user));
        assert.equal(code, expected);
      });
    }

    it("discovers kinds group by group where the server doesn't aggregate them", async () => {
      const pods = { name: "pods", kind: "Pod", namespaced: true, verbs: ["list", "delete"] };
      const answers = {
        "/api": { kind: "APIVersions", versions: ["v1"] },
        "/apis": { kind: "APIGroupList", groups: [{ name: "metrics.k8s.io", versions: [{ version: "v1" }] }] },
        "/api/v1": { resources: [pods, { ...pods, name: "pods/log" }, { ...pods, name: "bindings", verbs: [] }] },
      };
      const found = await probe(
        await clientOf(({ pathname }) => (answers[pathname] ? [200, answers[pathname]] : [503, ""])),
      );
      assert.deepEqual([found.kinds.map(({ plural }) => plural), found.unavailable], [["pods"], ["v1.metrics.k8s.io"]]);
    });
  });
});
