import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as httpServer } from "node:http";
import { createServer } from "node:net";
import { memo } from "../../../../src/core/collections/memo.js";
import { hostedService } from "../../../../src/provider.js";
import { exposedAddresses } from "../../../../src/providers/kubernetes/exposed-addresses.js";
import { SERVICES } from "../../../../src/providers/services/table.js";
import { provider, resource, root } from "../../../support/states.js";

const context = () => ({ signal: new AbortController().signal, once: memo() });
const builtIn = (name) => SERVICES.find((it) => it.name === name);

async function endpoints(service, inputs, { env = {}, entry, usesEsc } = {}) {
  const resources = [root(), { ...provider(service.name), inputs }, resource(service.name, "thing", entry)];
  return (await hostedService(service).inspect({ state: { resources }, env, usesEsc }, context())).uses;
}

describe("a hosted service's address", () => {
  const rows = [
    ["postgresql", { host: "db", port: "6432" }, { PGHOST: "other" }, ["postgresql://db:6432"]],
    ["postgresql", {}, { PGHOST: "::1" }, ["postgresql://[::1]:5432"]],
    ["postgresql", { __internal: { envVarMappings: { MINE: "PGHOST" } } }, { MINE: "db" }, ["postgresql://db:5432"]],
    ["mysql", { endpoint: "db" }, {}, ["mysql://db:3306"]],
    ["mysql", {}, { MYSQL_ENDPOINT: "db:3307" }, ["mysql://db:3307"]],
    ["vault", {}, { VAULT_ADDR: "https://vault:8200" }, ["https://vault:8200"]],
    ["grafana", { url: "https://admin:hunter2@grafana/" }, {}, ["https://grafana/"]],
    ["rabbitmq", {}, { RABBITMQ_ENDPOINT: "http://mq:15672" }, ["http://mq:15672"]],
    ["kafka", { bootstrapServers: '["a:9092","b:9092"]' }, {}, ["kafka://a:9092", "kafka://b:9092"]],
    ["minio", { minioServer: "s3:9000", minioSsl: "true" }, {}, ["https://s3:9000"]],
    ["minio", {}, { MINIO_ENDPOINT: "s3:9000" }, ["http://s3:9000"]],
    ["harbor", {}, { HARBOR_URL: "https://harbor" }, ["https://harbor"]],
    ["argocd", { serverAddr: "cd:80", plainText: true, grpcWebRootPath: "argo" }, {}, ["http://cd:80/argo"]],
    [
      "elasticstack",
      { elasticsearch: '[{"endpoints":["https://es"]}]', kibana: { endpoints: ["https://saved"] } },
      { KIBANA_ENDPOINT: "https://kibana" },
      ["https://es", "https://kibana"],
    ],
  ];
  for (const [name, inputs, env, expected] of rows) {
    it(`of ${name} is ${expected}`, async () => {
      const [{ url, otherUrls }] = await endpoints({ ...builtIn(name), unprobed: () => "a test" }, inputs, { env });
      assert.deepEqual([url, ...otherUrls], expected);
    });
  }
});

describe("a hosted service's probe", () => {
  const servers = [];
  async function portOf(server) {
    servers.push(server);
    await once(server.listen(0, "127.0.0.1"), "listening");
    return server.address().port;
  }
  const hangingUp = () => portOf(createServer((socket) => socket.on("error", () => {}).end()));
  after(() => servers.forEach((server) => server.close()));
  const custom = { name: "cache", address: ({ setting }) => setting("urls").split(" ") };
  const statusOf = async (...args) => (await endpoints(...args)).map(({ status }) => status).join();

  it("never claims more than that something answers, and calls dead only what every server leaves unanswered", async () => {
    const http = await portOf(httpServer(({ url }, response) => response.writeHead(Number(url.slice(1))).end()));
    const greeting = await portOf(createServer((socket) => socket.on("error", () => {}).end("hello")));
    const closing = await hangingUp();
    const expected = {
      [`http://127.0.0.1:${http}/200`]: "unchecked",
      [`http://127.0.0.1:${http}/401`]: "unchecked",
      [`http://127.0.0.1:${http}/502`]: "dead",
      [`cache://127.0.0.1:${greeting}`]: "unchecked",
      [`cache://127.0.0.1:${closing}`]: "dead",
      [`cache://127.0.0.1:${closing} cache://127.0.0.1:${greeting}`]: "unchecked",
      "cache:no-port": "unchecked",
    };
    for (const [urls, status] of Object.entries(expected)) assert.equal(await statusOf(custom, { urls }), status, urls);
  });

  it("judges nothing that the provider may reach another way, or never calls", async () => {
    const port = await hangingUp();
    const [postgres, inputs] = [builtIn("postgresql"), { host: "127.0.0.1", port }];
    assert.equal(await statusOf(postgres, inputs, { usesEsc: true }), "dead");
    assert.equal(await statusOf(postgres, { port }, { env: { PGHOST: "127.0.0.1" }, usesEsc: true }), "unchecked");
    assert.equal(await statusOf(postgres, inputs, { env: { ALL_PROXY: `socks5://127.0.0.1:${port}` } }), "unchecked");
    assert.equal(await statusOf(postgres, inputs, { entry: { retainOnDelete: true } }), "");
    const [grafana, url] = [builtIn("grafana"), `http://127.0.0.1:${port}`];
    assert.equal(await statusOf(grafana, { url }), "dead");
    assert.equal(await statusOf(grafana, { url }, { entry: { type: "grafana:cloud/stack:Stack" } }), "unchecked");
  });

  it("is refused without an address function", () => assert.throws(() => hostedService({ name: "x" }), /`address`/));
});

describe("the addresses that a state's Kubernetes objects expose", () => {
  async function exposed(apiVersion, kind, fields, entry) {
    const outputs = { apiVersion, kind, metadata: { namespace: "db", name: "main" }, ...fields };
    const state = { resources: [provider("kubernetes"), resource("kubernetes", "main", { outputs, ...entry })] };
    const withoutClusters = { once: async () => [] };
    const found = await exposedAddresses({ state }, withoutClusters);
    return found.map(({ host, ports = "*", path = "" }) => `${host}:${ports}${path}`);
  }
  const spec = { selector: { app: "db" }, ports: [{ port: 5432 }], clusterIP: "None" };
  const status = { loadBalancer: { ingress: [{ hostname: "lb.test" }] } };

  it("are a Service's names and its load balancer", async () =>
    assert.deepEqual(await exposed("v1", "Service", { spec, status }), [
      "main.db.svc:5432",
      "main.db:5432",
      "lb.test:5432",
    ]));

  it("are none for a Service that stands for a server elsewhere, or that is only read", async () => {
    assert.deepEqual(await exposed("v1", "Service", { spec: { ...spec, type: "ExternalName" } }), []);
    assert.deepEqual(await exposed("v1", "Service", { spec: { ...spec, selector: undefined } }), []);
    assert.deepEqual(await exposed("v1", "Service", { spec }, { external: true }), []);
  });

  it("are the hosts and paths of an Ingress or a route, and not the load balancer that it shares", async () => {
    const rules = [{ host: "tools.test", http: { paths: [{ path: "/vault(/|$)(.*)" }] } }];
    assert.deepEqual(await exposed("networking.k8s.io/v1", "Ingress", { spec: { rules }, status }), [
      "tools.test:80,443/vault",
    ]);
    const route = { hostnames: ["a.test"], rules: [{ matches: [{ path: { value: "/x" } }] }] };
    assert.deepEqual(await exposed("gateway.networking.k8s.io/v1", "HTTPRoute", { spec: route }), ["a.test:*/x"]);
    assert.deepEqual(await exposed("route.openshift.io/v1", "Route", { spec: { host: "b.test" } }), ["b.test:80,443"]);
  });
});
