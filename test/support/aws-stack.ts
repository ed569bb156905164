// States and contexts with which a provider can be called without Pulumi.
import { tmpdir } from "node:os";

/** The provider built from source keeps the id as `vpcId` or `eksClusterId`, and without it deletes nothing. */
function bridgedId({ type }) {
  if (type.startsWith("aws-native:")) return "id";
  const [, module, name] = /^aws:(\w+)\/\w+:(\w+)$/.exec(type);
  return module === "ec2" ? `${name[0].toLowerCase()}${name.slice(1)}Id` : `${module}${name}Id`;
}

/** Completes entries that have only a type, an id and outputs. `needs` lists the ids of what one depends on. */
function entriesFor(provider, entries, present = []) {
  const [stack, project] = provider.urn.split("::");
  const urnOf = ({ type, id }) => `${stack}::${project}::${type}::${id.split(/[:/]/).at(-1)}`;
  return entries.map(({ needs = [], ...entry }) => ({
    urn: urnOf(entry),
    custom: true,
    provider: `${provider.urn}::${provider.id}`,
    inputs: {},
    dependencies: [...present, ...entries].filter(({ id }) => needs.includes(id)).map((it) => it.urn ?? urnOf(it)),
    ...entry,
    outputs: { id: entry.id, [bridgedId(entry)]: entry.id, ...entry.outputs },
  }));
}

/** For `editState`: adds what was made with the SDK, which is far quicker, as if the stack's AWS provider had made it. */
export const addEntries =
  (entries) =>
  ({ resources }) => {
    const parent = resources.find(({ type }) => type === "pulumi:pulumi:Stack").urn;
    const type = "pulumi:providers:aws";
    if (!resources.some((it) => it.type === type)) {
      const urn = parent.replace(/pulumi:pulumi:Stack.*/, `${type}::default`);
      const inputs = { region: "us-east-1", s3UsePathStyle: "true" };
      resources.push({ urn, type, id: "1", custom: true, inputs, outputs: inputs });
    }
    const provider = resources.find((it) => it.type === type);
    resources.push(...entriesFor(provider, entries, resources).map((entry) => ({ ...entry, parent })));
  };

export function stackOf(entries, { inputs = {}, env = {}, exports = {}, dir = tmpdir(), usesEsc = false } = {}) {
  const root = { urn: "urn:pulumi:dev::p::pulumi:pulumi:Stack::p-dev", type: "pulumi:pulumi:Stack", outputs: exports };
  const type = `pulumi:providers:${entries[0]?.type.startsWith("aws-native:") ? "aws-native" : "aws"}`;
  const provider = { urn: `urn:pulumi:dev::p::${type}::default`, type, id: "1", custom: true, inputs };
  const state = { resources: [root, provider, ...entriesFor(provider, entries)] };
  return { component: "p", name: "organization/p/dev", state, env, dir, usesEsc };
}

/** Serves steps too: `reported` and `awaited` collect what they say. */
export function contextOf({ force = [], seen = {}, ...overrides } = {}) {
  const computed = new Map();
  const context = {
    signal: new AbortController().signal,
    finalizerGraceMs: 0,
    deleteTimeoutMs: 20_000,
    concealed: [],
    reported: [],
    awaited: [],
    forced: (word) => force.includes(word),
    once: (key, compute) => computed.get(key) ?? computed.set(key, compute()).get(key),
    volumes: new Map(Object.entries(seen)),
    conceal: (secret) => context.concealed.push(secret),
    waiting: (what) => context.awaited.push(what),
    report: (findings) => context.reported.push(findings),
    ...overrides,
  };
  return context;
}

export const destroyContextOf = (others = []) => ({
  backends: [],
  otherStacks: others.map(([{ name, state }, goes]) => ({ name, state, goes })),
  ends: () => false,
  earlierPhaseFollows: false,
  forgotten: new Set(),
  fullOnly: false,
});
