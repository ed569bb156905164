/** The closing check of one stack: asks the live APIs about each entry that has left its state in this run. */
import type { Observation } from "../core/provider/provider.js";
import { judgeObservations } from "../core/report/closing-check.js";
import type { ComponentProgress } from "../core/report/report.js";
import { identityOf, isManaged, resourcesOf, type Resource } from "../core/state/state.js";
import type { With } from "../inspect/context.js";
import type { OpenedStack } from "../inspect/inspect-stacks.js";
import { observeResources } from "../inspect/observe-resources.js";
import type { StateEditor } from "./state-editor.js";

export class ClosingCheck {
  /** By `identityOf`. */
  readonly #observations = new Map<string, Observation>();
  readonly #forgotten = new Set<string>();

  /** `losses` are those that the plan announced. */
  constructor(
    private readonly context: With<"contextFor" | "redactor">,
    private readonly stack: OpenedStack,
    private readonly editor: StateEditor,
    private readonly losses: ReadonlyMap<string, string>,
  ) {}

  /** These URNs were dropped without proof, so nobody is asked about them. */
  skip(urns: readonly string[]): void {
    urns.forEach((urn) => this.#forgotten.add(urn));
  }

  /** The entries that we or Pulumi took out of the state, with their secrets open and their options as they last were. */
  #removed(): Resource[] {
    const { resources, removedByOthers, lastSeen } = this.editor;
    const remaining = new Set([...resources.map(identityOf), ...removedByOthers.keys()]);
    return resourcesOf(this.stack.state)
      .filter((it) => isManaged(it) && !remaining.has(identityOf(it)))
      .map((it) => {
        const { retainOnDelete } = lastSeen.get(identityOf(it)) ?? it;
        return retainOnDelete === it.retainOnDelete ? it : { ...it, retainOnDelete };
      });
  }

  async #observe(resources: readonly Resource[], signal: AbortSignal): Promise<void> {
    for (const observation of await observeResources(this.context, this.stack, resources, signal)) {
      const key = identityOf(observation.resource);
      // An API that has gone since an earlier answer takes nothing away from that answer.
      if (observation.status !== "unknown" || !this.#observations.has(key)) this.#observations.set(key, observation);
    }
  }

  /** Asks about the entries that haven't been asked about. Retained and `deletedWith` ones wait for the stack's last check. */
  async run(isLast: boolean, signal: AbortSignal): Promise<void> {
    const isDue = (it: Resource): boolean =>
      !this.#observations.has(identityOf(it)) &&
      !this.#forgotten.has(it.urn) &&
      (isLast || !(it.retainOnDelete || it.deletedWith));
    await this.#observe(this.#removed().filter(isDue), signal);
  }

  /** A later stack may have taken a retained resource along, so those are asked about once more when the run ends. */
  async recheckRetained(signal: AbortSignal): Promise<void> {
    const present = [...this.#observations.values()].filter(
      ({ resource, status }) => resource.retainOnDelete && status === "present",
    );
    await this.#observe(
      present.map(({ resource }) => resource),
      signal,
    );
  }

  /** Adds the counts, leaks and losses to the report. */
  conclude(progress: ComponentProgress): void {
    const observations = this.#removed().map(
      (resource): Observation => this.#observations.get(identityOf(resource)) ?? { resource, status: "unknown" },
    );
    const { verified, ...findings } = judgeObservations(observations, this.losses);
    progress.verified = verified;
    progress.findings.push(findings);
  }
}
