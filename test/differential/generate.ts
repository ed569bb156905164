// Makes up a scenario from a seed. It draws freely, and `repair` then drops the choices that don't fit together.
import { createHash } from "node:crypto";
import { BACKEND_PATHS } from "./backend-paths.js";
import { repair } from "./repair.js";
import { KINDS, PROVIDERS, resourcesOf, SCARS, SERVING, SINGLE_OBJECTS } from "./scenario.js";

/** Each draw depends on its label alone, so a new variation leaves the rest of every seed's scenario as it was. */
function dice(path) {
  const roll = (label) => createHash("sha256").update(`${path}/${label}`).digest().readUInt32BE() / 2 ** 32;
  const pick = (label, choices) => choices[Math.floor(roll(label) * choices.length)];
  return {
    pick,
    maybe: (label, chance, choices = [true]) => (roll(`${label}?`) < chance ? pick(label, choices) : undefined),
    within: (label) => dice(`${path}/${label}`),
  };
}

const idsOf = (resources, kinds) => resources.filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);

export function generate(seed) {
  const { pick, maybe, within } = dice(seed);
  const stacks = [];
  for (const name of ["base", "middle", "top"].slice(0, pick("stacks", [1, 1, 1, 1, 2, 2, 2, 3]))) {
    stacks.push(drawStack(within(name), name, resourcesOf({ stacks })));
  }
  const scars = Array.from({ length: pick("scars", [0, 0, 1, 1, 1, 2]) }, (_, index) =>
    drawScar(within(`scar ${index}`), stacks),
  );
  return repair({
    backend: maybe("backend", 0.3, ["tilde", "s3", "s3"]),
    backendPath: maybe("backendPath", 0.35, Object.keys(BACKEND_PATHS)),
    backendFrom: maybe("backendFrom", 0.4, ["login", "project", "relativeProject", "unwindConfig"]),
    legacyLayout: maybe("legacyLayout", 0.15),
    gzip: maybe("gzip", 0.15),
    secrets: maybe("secrets", 0.5, ["emptyPassphrase", "passphraseFile", "relativePassphraseFile", "kms"]),
    ambientKubeconfig: maybe("ambientKubeconfig", 0.6, ["relative", "home", "list"]),
    trust: maybe("trust", 0.3, ["caFile", "sslCertFile", "insecure"]),
    oddFolder: maybe("oddFolder", 0.15),
    fullOnly: maybe("fullOnly", 0.08),
    remove: maybe("remove", 0.1),
    stacks,
    scars,
  });
}

function drawStack({ pick, maybe, within }, name, below) {
  // Each provider is a process, so most stacks use one server through one provider.
  const servers = pick("servers", [
    ...Array(7).fill(["kubernetes"]),
    ["keycloak"],
    ["keycloak"],
    Object.keys(PROVIDERS),
  ]);
  const providers = Object.fromEntries(servers.map((it) => [it, maybe(`${it} provider`, 0.65, PROVIDERS[it])]));
  const resources = [];
  for (let index = 0; index < pick("size", [2, 3, 4, 4, 5, 6]); index++) {
    const draws = within(index);
    const kind = drawKind(draws, servers, resources, below);
    const id = `${kind.toLowerCase()}${below.length + index + 1}`;
    resources.push({ id, kind, ...drawOptions(draws, kind, providers, resources, below) });
  }
  return {
    name,
    project: maybe("project", 0.25, ["inline", "inline", "stateOnly"]),
    settingsIn: maybe("settingsIn", 0.15, ["stackConfigDir", "config"]),
    settingsMissing: maybe("settingsMissing", 0.3),
    projectConfig: maybe("projectConfig", 0.4, ["tags", "tags", "required"]),
    providerSettings: maybe("providerSettings", 0.3),
    link: maybe("link", 0.5, ["reference", "inferred"]),
    resources,
  };
}

function drawKind({ pick, maybe }, servers, before, below) {
  const has = (kinds) => idsOf([...below, ...before], kinds).length > 0;
  const container = servers.map((it) => (it === "keycloak" ? "realm" : "namespace")).find((kind) => !has([kind]));
  if (container && maybe("container", before.length === 0 ? 0.8 : 0.4)) return container;
  const possible = { webhook: has(SERVING), groupRoles: has(["group"]) && has(["role"]) };
  const kinds = Object.entries(KINDS)
    .filter(([kind, { server }]) => (!server || servers.includes(server)) && (possible[kind] ?? true))
    .flatMap(([kind, { weight }]) => Array(weight).fill(kind));
  return pick("kind", kinds);
}

function drawOptions({ pick, maybe }, kind, providers, before, below) {
  const { server, container } = KINDS[kind];
  const earlier = [...below, ...before];
  const siblings = before.map(({ id }) => id);
  const services = idsOf(before, SERVING);
  return {
    in: maybe("in", 0.8, idsOf(earlier, [container])),
    byName: maybe("byName", 0.15),
    provider: server && (maybe("provider", 0.12, PROVIDERS[server]) ?? providers[server]),
    dependsOn: maybe("dependsOn", 0.25, siblings),
    parent: maybe("component", 0.6, idsOf(before, ["component"])) ?? maybe("parent", 0.12, siblings),
    protect: maybe("protect", 0.04),
    retainOnDelete: maybe("retainOnDelete", kind === "webhook" ? 0.4 : 0.12),
    deletedWith: maybe("deletedWith", 0.1, siblings),
    origin: maybe("origin", 0.2, ["import", "get"]),
    alias: maybe("alias", 0.04),
    hook: maybe("hook", 0.15),
    finalizer: SINGLE_OBJECTS.includes(kind) ? maybe("finalizer", 0.3) : undefined,
    owner: SINGLE_OBJECTS.includes(kind) ? maybe("owner", 0.5, idsOf(before, ["configMap", "clusterRole"])) : undefined,
    calls: kind === "webhook" ? pick("calls", idsOf(earlier, SERVING)) : undefined,
    through: kind === "file" ? maybe("through", 0.9, services) : undefined,
    group: kind === "groupRoles" ? pick("group", idsOf(earlier, ["group"])) : undefined,
    role: kind === "groupRoles" ? pick("role", idsOf(earlier, ["role"])) : undefined,
  };
}

function drawScar({ pick }, stacks) {
  const targets = (kind) => idsOf(resourcesOf({ stacks }), SCARS[kind]);
  const kinds = [...Object.keys(SCARS), "deletedByHand", "deletedByHand", "remadeByHand", "cutReplacement"];
  const kind = pick(
    "kind",
    kinds.filter((it) => !SCARS[it] || targets(it).length > 0),
  );
  return SCARS[kind] ? { kind, resource: pick("target", targets(kind)) } : { kind, stack: pick("target", stacks).name };
}
