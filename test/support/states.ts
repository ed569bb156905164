// States and members for the pure core, and a check of a state's validity as Pulumi makes it.
import assert from "node:assert/strict";
import fc from "fast-check";

export const SEEDED = { seed: 20_260_101, numRuns: 150 };

const urn = (type, name, project = "p") => `urn:pulumi:dev::${project}::${type}::${name}`;
export const root = (project = "p") => ({
  urn: urn("pulumi:pulumi:Stack", "root", project),
  type: "pulumi:pulumi:Stack",
});

export function provider(pkg, project) {
  const type = `pulumi:providers:${pkg}`;
  return { urn: urn(type, "default", project), type, custom: true, id: `${pkg}-id` };
}

export function resource(pkg, name, { project, ...rest } = {}) {
  const [type, by] = [`${pkg}:index:Thing`, provider(pkg, project)];
  return { urn: urn(type, name, project), type, custom: true, id: name, provider: `${by.urn}::${by.id}`, ...rest };
}

/** A live member with one resource, unless `state` says otherwise. `facts` are those of one provider. */
export function member(id, { config = {}, facts, phase, ...rest } = {}) {
  return {
    id,
    component: id,
    config,
    name: { organization: "organization", project: id, stack: "dev" },
    backend: "file:///state",
    locks: [],
    findings: {},
    unreadable: false,
    state: { resources: [root(id), provider("x", id), resource("x", "thing", { project: id })] },
    facts: facts ? [{ provider: { name: "x", phase }, facts }] : [],
    tunnelPorts: [],
    ...rest,
  };
}

const PACKAGES = ["keycloak", "kubernetes", "aws"];

/** Valid states, in which each resource refers to earlier ones in every way that Pulumi records. */
export const states = fc
  .array(fc.record({ pkg: fc.constantFrom(...PACKAGES), refs: fc.array(fc.nat(), { maxLength: 5 }) }), {
    maxLength: 25,
  })
  .map((drawn) => {
    const made = [];
    drawn.forEach(({ pkg, refs }, index) => {
      const [a, b, c, d, e] = made.length > 0 ? refs.map((ref) => made[ref % made.length].urn) : [];
      const links = {
        dependencies: [a, b].filter(Boolean),
        propertyDependencies: { size: [b].filter(Boolean), none: null },
      };
      made.push(
        resource(pkg, `r${index}`, { ...links, parent: c ?? root().urn, deletedWith: d, replaceWith: e && [e] }),
      );
    });
    return { resources: [root(), ...PACKAGES.map((pkg) => provider(pkg)), ...made] };
  });

export const referencesIn = (it) =>
  [it.parent, it.provider?.replace(/::[^:]*$/, ""), it.deletedWith, it.replaceWith, it.dependencies]
    .concat(Object.values(it.propertyDependencies ?? {}))
    .flat()
    .filter(Boolean);

export function assertValid({ resources }) {
  const seen = new Set();
  for (const it of resources) {
    for (const reference of referencesIn(it))
      assert.ok(seen.has(reference), `${it.urn} refers to missing ${reference}`);
    seen.add(it.urn);
  }
}
