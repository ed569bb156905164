/**
 * Splits one stack's destroy into passes. A pass is a `pulumi destroy --target` of some entries and all that depends on
 * them. For each provider, in the order of their phases:
 *
 * 1. Each of its steps runs, after a pass over what that step needs destroyed first.
 * 2. If the provider has a phase, and other resources would still be left, a pass destroys its resources. The closing
 *    check asks about them right then, while their API still runs.
 *
 * What is left goes in the last, untargeted destroy. For example, one stack holds a cluster, a Keycloak that runs on it,
 * and a realm. The realm's step comes first, then the drain and a pass over the Kubernetes resources, and the last
 * destroy takes the cluster.
 */
import { packagesOf, rankOf } from "../provider/phases.js";
import type { Provider, ProviderStep } from "../provider/provider.js";
import {
  dependenciesIn,
  referencedUrns,
  withDeletedWith,
  withDependencies,
  withDependents,
} from "../state/dependencies.js";
import { drop } from "../state/edits.js";
import {
  duplicateUrns,
  hasDeleteHook,
  isDeleted,
  isInert,
  isManaged,
  isProvider,
  packageOf,
  resourcesOf,
  type Resource,
} from "../state/state.js";
import { pluralize, truncateList } from "../text.js";
import type { StepDraft } from "./plan.js";

const needsServer = (resource: Resource): boolean => isDeleted(resource) && !isInert(resource);

export interface ProviderSteps {
  readonly provider: Provider;
  readonly steps: readonly ProviderStep[];
}

export const providerDraft = (provider: Provider, step: ProviderStep): StepDraft => ({
  kind: step.kind,
  title: step.title,
  details: step.details,
  action: { type: "provider", provider, step },
});

/** Keeps track of what is left of a stack while its steps are laid out. */
export class PassPlanner {
  #left: readonly Resource[];
  /** The packages of the resources that the stack manages. */
  readonly #packages: ReadonlySet<string>;

  constructor(resources: readonly Resource[]) {
    this.#left = resources;
    this.#packages = new Set(resources.filter(isManaged).map(packageOf));
  }

  get left(): readonly Resource[] {
    return this.#left;
  }

  remove(urns: Iterable<string>): void {
    const gone = new Set(urns);
    this.#left = this.#left.filter(({ urn }) => !gone.has(urn));
  }

  /** A pass over these URNs and their dependents, or none if it would delete nothing. `why` ends its title. */
  pass(urns: Iterable<string>, why: string): StepDraft[] {
    const reached = this.#reach(urns);
    const going = this.#left.filter(({ urn }) => reached.has(urn));
    const managed = going.filter(isManaged);
    if (managed.length === 0) return [];
    const skipped = deletedWithOthers(going, reached).map(({ urn }) => urn);
    const targets = targetsFor(resourcesOf(drop(skipped)({ resources: this.#left })), reached);
    this.remove(reached);
    const packages = truncateList([...new Set(managed.map(packageOf))]);
    const title = `destroy ${pluralize(managed.length, `${packages} resource`)} ${why}`;
    const details =
      skipped.length > 0 ? [`send no delete for ${pluralize(skipped.length, "resource")} with deletedWith`] : undefined;
    return [{ kind: "destroy", title, details, action: { type: "pass", targets, skipped } }];
  }

  /** These URNs and their dependents. An entry that only Pulumi can skip also takes along what it is `deletedWith`. */
  #reach(urns: Iterable<string>): Set<string> {
    const reached = withDependents(this.#left, urns);
    const duplicates = duplicateUrns(this.#left);
    const owners = deletedWithOthers(
      this.#left.filter(({ urn }) => reached.has(urn)),
      reached,
    )
      .filter((it) => hasDeleteHook(it) || duplicates.has(it.urn))
      .flatMap((it) => ownersOf(this.#left, it))
      .filter((urn) => !reached.has(urn));
    return owners.length > 0 ? this.#reach([...reached, ...owners]) : reached;
  }

  #providerUrns(provider: Provider): string[] {
    const isOwn = (it: Resource): boolean => isProvider(it) && packagesOf(provider).includes(packageOf(it));
    return this.#left.filter(isOwn).map(({ urn }) => urn);
  }

  /** All that comes before the last destroy. Without `split`, that is the providers' steps alone. */
  layOut(providers: readonly ProviderSteps[], split: boolean): StepDraft[] {
    // A pass that takes along other providers' resources may stop another service's server, so it is the later one.
    const takesOthers = ({ provider }: ProviderSteps): number => {
      const reached = withDependents(this.#left, rankOf(provider) === Infinity ? [] : this.#providerUrns(provider));
      const isForeign = (it: Resource): boolean => needsServer(it) && !packagesOf(provider).includes(packageOf(it));
      return Number(this.#left.some((it) => reached.has(it.urn) && isForeign(it)));
    };
    const inOrder = providers.toSorted((a, b) => {
      const [first, second] = [rankOf(a.provider), rankOf(b.provider)];
      return first === second ? takesOthers(a) - takesOthers(b) : first - second;
    });
    const unplaced = new Map(
      inOrder.flatMap(({ provider, steps }) => steps.map((step): [ProviderStep, Provider] => [step, provider])),
    );

    // A pass follows dependents into other providers' resources, whose own steps must then move up.
    const passAfterSteps = (urns: readonly string[], why: string): StepDraft[] => {
      const reached = this.#reach(urns);
      const due = [...unplaced.keys()].filter(({ runsBefore }) => runsBefore?.some((urn) => reached.has(urn)));
      return [...due.flatMap(place), ...this.pass(urns, why)];
    };
    const place = (step: ProviderStep): StepDraft[] => {
      const provider = unplaced.get(step);
      if (!provider) return [];
      unplaced.delete(step);
      const before = split ? passAfterSteps(step.destroyFirst ?? [], "that must be gone before the next step") : [];
      this.remove(step.drops ?? []);
      return [...before, providerDraft(provider, step)];
    };

    return inOrder.flatMap(({ provider, steps }) => {
      const drafts = steps.flatMap(place);
      if (!split || rankOf(provider) === Infinity) return drafts;
      const own = this.#providerUrns(provider);
      const reached = withDependents(this.#left, own);
      const othersRemain = this.#left.some((it) => !reached.has(it.urn) && needsServer(it));
      if (!othersRemain) return drafts;
      const pass = passAfterSteps(own, "before the rest, which may host their API");
      const check: StepDraft[] =
        provider.observe && packagesOf(provider).some((name) => this.#packages.has(name))
          ? [closingCheckDraft([provider], false)]
          : [];
      return [...drafts, ...pass, ...check];
    });
  }
}

/**
 * Pulumi skips the delete of a `deletedWith` entry only if that other resource goes in the same operation. A plain destroy
 * always skips it. So a pass that lacks the other resource drops these entries first, with all that is `deletedWith` them.
 */
function deletedWithOthers(going: readonly Resource[], reached: ReadonlySet<string>): Resource[] {
  const others = going.flatMap(({ deletedWith }) => (deletedWith && !reached.has(deletedWith) ? [deletedWith] : []));
  const skipped = withDeletedWith(going, others);
  return going.filter(({ urn }) => skipped.has(urn));
}

/** The URNs that it is `deletedWith`, directly or through others. */
function ownersOf(resources: readonly Resource[], { deletedWith }: Resource): string[] {
  const owner = resources.find(({ urn }) => urn === deletedWith);
  return owner ? [owner.urn, ...ownersOf(resources.slice(0, resources.indexOf(owner)), owner)] : [];
}

export const closingCheckDraft = (providers: readonly Provider[], isLast: boolean): StepDraft => ({
  kind: "verify",
  title: `check that the ${providers.map(({ name }) => name).join(" and ")} resources are gone`,
  action: { type: "closing-check", isLast },
});

/**
 * The fewest targets with which `--target-dependents` takes all that is `reached`: one provider's URN stands for all its
 * resources. That flag doesn't follow a dependency through a component, so an entry that has one is named too. Later
 * entries come first, which keeps Pulumi's order where the list has to be cut into batches.
 */
function targetsFor(resources: readonly Resource[], reached: ReadonlySet<string>): string[] {
  const isTarget = ([resource, dependencies]: [Resource, string[]]): boolean => {
    const named = new Set(referencedUrns(resource));
    const inPass = dependencies.filter((urn) => reached.has(urn));
    return reached.has(resource.urn) && (inPass.length === 0 || inPass.some((urn) => !named.has(urn)));
  };
  return [...new Set([...dependenciesIn(resources)].filter(isTarget).map(([{ urn }]) => urn))].reverse();
}

/** The targets of a pass that must leave the `waiting` entries, and so all that they depend on. */
export function targetsWithout(
  resources: readonly Resource[],
  targets: readonly string[],
  waiting: Iterable<string>,
): string[] {
  let held = new Set(waiting);
  // A pass would really delete an entry that is `deletedWith` one which it leaves, so such an entry is held too.
  for (let size = 0; size < held.size;) {
    size = held.size;
    held = withDeletedWith(resources, withDependencies(resources, held));
  }
  return targetsFor(resources, new Set([...withDependents(resources, targets)].filter((urn) => !held.has(urn))));
}

/** Cuts targets into lists that each fit a command line, keeping their order. */
export function batches(targets: readonly string[], bytes = 100_000): string[][] {
  const all: string[][] = [];
  let room = 0;
  for (const target of targets) {
    const size = Buffer.byteLength(target) + "--target  ".length;
    if (size > room) {
      all.push([]);
      room = bytes;
    }
    all.at(-1)?.push(target);
    room -= size;
  }
  return all;
}
