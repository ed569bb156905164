/** Splits one stack's destroy into passes and its providers' steps, from nothing but its state. */
import type { StepDraft } from "./plan.js";
import { packagesOf, rankOf } from "../provider/phases.js";
import type { Provider, ProviderStep } from "../provider/provider.js";
import { referencedUrns, withDependents } from "../state/dependencies.js";
import { isDeleted, isManaged, isProvider, packageOf, type Resource } from "../state/state.js";
import { pluralize, truncateList } from "../text.js";

/** Their resources live in the state alone, so nothing is gained by keeping them for a later pass. */
const INERT_PACKAGES = new Set(["pulumi", "random", "tls", "time", "null"]);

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

  constructor(resources: readonly Resource[]) {
    this.#left = resources;
  }

  get left(): readonly Resource[] {
    return this.#left;
  }

  remove(urns: Iterable<string>): void {
    const gone = new Set(urns);
    this.#left = this.#left.filter(({ urn }) => !gone.has(urn));
  }

  /** A pass over these URNs and their dependents; none where that would delete nothing. */
  pass(urns: Iterable<string>): StepDraft[] {
    const reached = withDependents(this.#left, urns);
    const going = this.#left.filter(({ urn }) => reached.has(urn));
    const managed = going.filter(isManaged);
    if (managed.length === 0) return [];
    this.remove(reached);
    // Pulumi follows dependents itself, so the roots suffice: a provider's one URN stands for all its resources.
    const present = new Set(going.map(({ urn }) => urn));
    const roots = going.filter((resource) => !referencedUrns(resource).some((urn) => present.has(urn)));
    const title = `destroy ${pluralize(managed.length, "resource")} first (${truncateList([...new Set(managed.map(packageOf))])})`;
    return [{ kind: "destroy", title, action: { type: "pass", targets: roots.map(({ urn }) => urn) } }];
  }

  /** All that comes before the last, untargeted destroy: for each provider in turn, its steps and then its pass. */
  layOut(prepared: readonly ProviderSteps[], split: boolean): StepDraft[] {
    const inOrder = prepared.toSorted((a, b) => rankOf(a.provider) - rankOf(b.provider) || 0);
    const waiting = new Map(
      inOrder.flatMap(({ provider, steps }) => steps.map((step): [ProviderStep, Provider] => [step, provider])),
    );

    // A pass follows dependents into other providers' resources, whose own steps must then come forward.
    const guardedPass = (urns: readonly string[]): StepDraft[] => {
      const reached = withDependents(this.#left, urns);
      const due = [...waiting.keys()].filter(({ runsBefore: guards }) => guards?.some((urn) => reached.has(urn)));
      return [...due.flatMap(place), ...this.pass(urns)];
    };
    const place = (step: ProviderStep): StepDraft[] => {
      const provider = waiting.get(step);
      if (!provider) return [];
      waiting.delete(step);
      const before = split ? guardedPass(step.destroyFirst ?? []) : [];
      this.remove(step.drops ?? []);
      return [...before, providerDraft(provider, step)];
    };

    return inOrder.flatMap(({ provider, steps }) => {
      const drafts = steps.flatMap(place);
      if (!split || rankOf(provider) === Infinity) return drafts;
      const own = this.#left
        .filter((it) => isProvider(it) && packagesOf(provider).includes(packageOf(it)))
        .map(({ urn }) => urn);
      const reached = withDependents(this.#left, own);
      const beneath = this.#left.some(
        (it) => !reached.has(it.urn) && isDeleted(it) && !INERT_PACKAGES.has(packageOf(it)),
      );
      return beneath ? [...drafts, ...guardedPass(own)] : drafts;
    });
  }
}

/** Cuts targets into lists that each fit a command line. With their dependents, they may go in any order. */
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
