import type { Facts, ProviderContext, StackView } from "../../core/provider/provider.js";
import { normalizeAddress } from "../../core/endpoints/address.js";
import { CRD, isContainer, isCustom, isKind, NAMESPACE } from "../../kubernetes/objects/kinds.js";
import { crdOf, mayOwn } from "./holdings.js";
import { keptData } from "./kept-data.js";
import { sitesOf, type Site } from "./sites.js";

export async function inspect(stack: StackView, context: ProviderContext): Promise<Facts> {
  const sites = await sitesOf(stack, context);
  const kept = await Promise.all(sites.map((site) => keptData(site, context)));
  return {
    uses: sites.map(({ endpoint }) => endpoint),
    owns: sites.flatMap(ownedContainers),
    inhabits: sites.flatMap(inhabitedContainers),
    keepsData: kept.flat(),
    blockers: sites.flatMap(({ facts }) => facts.blockers ?? []),
    warnings: sites.flatMap(({ facts }) => facts.warnings ?? []),
    notChecked: sites.flatMap(({ facts }) => facts.notChecked ?? []),
    settings: Object.fromEntries(sites.flatMap(({ facts }) => Object.entries(facts.settings ?? {}))),
  };
}

const keyIn = ({ endpoint }: Site, sort: "namespace" | "CRD", name: string): string =>
  `${sort} ${name} at ${normalizeAddress(endpoint.url)}`;

function ownedContainers(site: Site): string[] {
  const owned = site.live?.holdings.owned.map(({ record }) => record) ?? site.records.objects.filter(mayOwn);
  return owned.filter(isContainer).map(({ kind, name }) => keyIn(site, isKind(kind, CRD) ? "CRD" : "namespace", name));
}

function inhabitedContainers(site: Site): string[] {
  const { objects, releases } = site.records;
  const present = objects.filter(({ fate }) => fate !== "read");
  // Undoing a patch would make its namespace anew, so the patch has to go first.
  const patched = present.filter(({ fate, kind }) => fate === "patched" && isKind(kind, NAMESPACE));
  const namespaces = [...present, ...releases]
    .map(({ namespace }) => namespace)
    .concat(patched.map(({ name }) => name));
  const crds = present.filter(({ kind }) => isCustom(kind)).map((record) => site.live && crdOf(site.live.link, record));
  return [
    ...[...new Set(namespaces)].flatMap((name) => (name ? keyIn(site, "namespace", name) : [])),
    ...[...new Set(crds)].flatMap((name) => (name ? keyIn(site, "CRD", name) : [])),
  ];
}
