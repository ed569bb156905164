/** Writes one policy's status, Events and log lines. The status is the controller's only record of progress. */
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { messageOf, type Blocker } from "../core/errors.js";
import type { Client } from "../kubernetes/client/client.js";
import { EVENT } from "../kubernetes/objects/kinds.js";
import { pathOf } from "../kubernetes/objects/objects.js";
import { inPolicyTerms } from "./blockers.js";
import { POLICY, type Policy } from "./names.js";
import type { PolicyStatus } from "./policy.js";

type PolicyPhase = NonNullable<PolicyStatus["phase"]>;
type Condition = NonNullable<PolicyStatus["conditions"]>[number];

const MAX_MESSAGE_LENGTH = 3000;
const MAX_EVENT_LENGTH = 1000;
const MAX_NOTES = 30;

/** Removes repeats, and cuts the list down to a size that fits a status. */
export function truncateNotes(lines: readonly string[]): string[] {
  const all = [...new Set(lines)].map((line) => line.slice(0, 500));
  return all.length > MAX_NOTES ? [...all.slice(0, MAX_NOTES - 1), `and ${all.length - MAX_NOTES + 1} more`] : all;
}

const reasonOf = (code: string): string => code.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase());

export class StatusWriter {
  status: PolicyStatus;
  #saved: PolicyStatus;
  #reason: string;
  /** The message of the `Degraded` condition, which is present only while there is one. */
  #problems: string;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly policy: Policy,
    private readonly log: Logger,
  ) {
    this.status = this.#saved = policy.status ?? {};
    this.#reason = this.status.conditions?.find(({ type }) => type === "Blocked")?.reason ?? "";
    this.#problems = this.#degraded?.message ?? "";
  }

  get #degraded(): Condition | undefined {
    return this.status.conditions?.find(({ type }) => type === "Degraded");
  }

  /** How long the policy has had problems. Undefined if it has none. */
  get degradedForMs(): number | undefined {
    return this.#degraded && Date.now() - Date.parse(this.#degraded.lastTransitionTime);
  }

  /** Sets the `Degraded` condition, and emits an Event for each problem that is new. */
  async setProblems(problems: readonly string[]): Promise<void> {
    const before = this.#problems;
    const message = problems.join(" ").slice(0, MAX_MESSAGE_LENGTH);
    this.#problems = message;
    await this.save({});
    const added = problems.filter((it) => message.includes(it) && !before.includes(it));
    for (const problem of added) await this.emitEvent("Warning", "Misconfigured", problem);
  }

  /** Resolves once the status is saved. A change of phase also emits an Event. */
  async setPhase(phase: PolicyPhase, message: string, more: PolicyStatus = {}): Promise<void> {
    const isNew = phase !== this.status.phase;
    this.#reason = phase;
    await this.save({ ...more, phase, message });
    if (isNew) await this.emitEvent("Normal", phase, message);
  }

  async setBlocked({ code, object, cause, next }: Blocker, step?: string): Promise<void> {
    const message = `${step ? `Step ${step}: ` : ""}${object}: ${cause}. ${inPolicyTerms(next)} [${code}]`;
    const isNew = message.slice(0, MAX_MESSAGE_LENGTH) !== this.status.message;
    this.#reason = reasonOf(code);
    await this.save({ phase: "Blocked", message });
    if (isNew) await this.emitEvent("Warning", reasonOf(code), message);
  }

  /** Writes run one at a time. Each sends the newest status, and is skipped if nothing has changed. */
  save(changes: PolicyStatus): Promise<void> {
    const merged = { ...this.status, ...changes, observedGeneration: this.policy.metadata.generation };
    merged.message &&= merged.message.slice(0, MAX_MESSAGE_LENGTH);
    // Drops undefined fields, as the server will, so that the comparison below is exact.
    this.status = JSON.parse(JSON.stringify({ ...merged, conditions: this.#conditionsOf(merged) })) as PolicyStatus;
    const writing = this.#writing.then(async () => {
      const value = this.status;
      if (isDeepStrictEqual(value, this.#saved)) return;
      await this.client.request({
        method: "PATCH",
        path: `${pathOf({ kind: POLICY, name: this.policy.metadata.name })}/status`,
        contentType: "application/json-patch+json",
        body: [
          { op: "test", path: "/metadata/uid", value: this.policy.metadata.uid },
          { op: "add", path: "/status", value },
        ],
      });
      this.#saved = value;
    });
    this.#writing = writing.catch(() => {});
    return writing;
  }

  /** Never rejects: a lost Event must not stop a teardown. */
  async emitEvent(type: "Normal" | "Warning", reason: string, message: string): Promise<void> {
    const { name, uid } = this.policy.metadata;
    this.log[type === "Normal" ? "info" : "warn"]({ policy: name, reason }, message);
    const now = new Date().toISOString();
    const body = {
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: `${POLICY.group}/${POLICY.version}`, kind: POLICY.name, name, uid },
      source: { component: "unwind-controller" },
      type,
      reason,
      message: message.slice(0, MAX_EVENT_LENGTH),
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    // Kubernetes keeps the Events of cluster-scoped objects in this namespace.
    await this.client
      .request({ method: "POST", path: pathOf({ kind: EVENT, namespace: "default" }), body })
      .catch((error) => this.client.signal.aborted || this.log.warn({ policy: name }, `no Event: ${messageOf(error)}`));
  }

  #conditionsOf({ phase, message = "", triggerUID, observedGeneration = 0 }: PolicyStatus): PolicyStatus["conditions"] {
    const conditions = {
      Armed: triggerUID !== undefined,
      Blocked: phase === "Blocked",
      Completed: phase === "Completed",
      ...(this.#problems && { Degraded: true }),
    };
    return Object.entries(conditions).map(([type, isTrue]) => {
      const status = isTrue ? "True" : "False";
      const before = this.status.conditions?.find((it) => it.type === type && it.status === status);
      const lastTransitionTime = before?.lastTransitionTime ?? new Date().toISOString();
      if (type === "Degraded") {
        return {
          type,
          status,
          reason: "Misconfigured",
          message: this.#problems,
          observedGeneration,
          lastTransitionTime,
        };
      }
      const hasMessage = isTrue ? type === phase : type === "Armed";
      const reason = this.#reason || (phase ?? "Waiting");
      return { type, status, reason, message: hasMessage ? message : "", observedGeneration, lastTransitionTime };
    });
  }
}
