/** Tells what becomes of one policy: in its status, which is also the only record of progress, in Events and in the log. */
import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { blockerOf, messageOf, type Blocker } from "../core/errors.js";
import { isForbidden, type Client } from "../kubernetes/client/client.js";
import { EVENT } from "../kubernetes/objects/kinds.js";
import { pathOf } from "../kubernetes/objects/objects.js";
import { POLICY, type Policy } from "./names.js";
import type { Status } from "./policy.js";

type Phase = NonNullable<Status["phase"]>;

const [LONGEST_MESSAGE, LONGEST_EVENT] = [3000, 1000];

/** The drain's advice speaks of flags and commands, where a policy has fields and is tried again by itself. */
export const inPolicyTerms = (text: string): string =>
  text
    .replace(/--force (\w+)/g, "force: [$1]")
    .replace(/,? and run (the command|it) again|Run the command again to go on, or /g, "")
    .replace(/^allow/, "Allow");

export function lacksRight(object: string, cause: string): Blocker {
  const next = "Grant that right: the chart's values list what the controller may touch.";
  return { code: "policy-forbidden", object, cause, next };
}

export const blockerFrom = (error: unknown, object: string): Blocker =>
  isForbidden(error) ? lacksRight(object, error.message) : blockerOf(error, object);

const reasonOf = (code: string): string => code.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase());

export class Journal {
  status: Status;
  #saved: Status;
  #reason: string;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly policy: Policy,
    private readonly log: Logger,
  ) {
    this.status = this.#saved = policy.status ?? {};
    this.#reason = this.status.conditions?.find(({ type }) => type === "Blocked")?.reason ?? "";
  }

  /** Resolves once the server has it. A new phase is also an Event. */
  async say(phase: Phase, message: string, more: Status = {}): Promise<void> {
    const isNew = phase !== this.status.phase;
    this.#reason = phase;
    await this.save({ ...more, phase, message });
    if (isNew) await this.event("Normal", phase, message);
  }

  async block({ code, object, cause, next }: Blocker, step?: string): Promise<void> {
    const message = `${step ? `Step ${step}: ` : ""}${object}: ${cause}. ${inPolicyTerms(next)} [${code}]`;
    const isNew = message.slice(0, LONGEST_MESSAGE) !== this.status.message;
    this.#reason = reasonOf(code);
    await this.save({ phase: "Blocked", message });
    if (isNew) await this.event("Warning", reasonOf(code), message);
  }

  /** Writes go one at a time, each with all that is known by then, and only when something has changed. */
  save(changes: Status): Promise<void> {
    const merged = { ...this.status, ...changes, observedGeneration: this.policy.metadata.generation };
    merged.message &&= merged.message.slice(0, LONGEST_MESSAGE);
    // As the server will hold it: without what is undefined.
    this.status = JSON.parse(JSON.stringify({ ...merged, conditions: this.#conditionsOf(merged) })) as Status;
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

  /** Never fails, as a teardown can do without it. */
  async event(type: "Normal" | "Warning", reason: string, message: string): Promise<void> {
    const { name, uid } = this.policy.metadata;
    this.log[type === "Normal" ? "info" : "warn"]({ policy: name, reason }, message);
    const now = new Date().toISOString();
    const body = {
      metadata: { generateName: `${name}.` },
      involvedObject: { apiVersion: `${POLICY.group}/${POLICY.version}`, kind: POLICY.name, name, uid },
      source: { component: "unwind-controller" },
      ...{ type, reason, message: message.slice(0, LONGEST_EVENT), count: 1, firstTimestamp: now, lastTimestamp: now },
    };
    // Kubernetes keeps the Events of cluster-scoped objects in this namespace.
    await this.client
      .request({ method: "POST", path: pathOf({ kind: EVENT, namespace: "default" }), body })
      .catch((error) => this.client.signal.aborted || this.log.warn({ policy: name }, `no Event: ${messageOf(error)}`));
  }

  #conditionsOf({ phase, message = "", triggerUID, observedGeneration = 0 }: Status): Status["conditions"] {
    const truths = { Armed: triggerUID !== undefined, Blocked: phase === "Blocked", Completed: phase === "Completed" };
    return Object.entries(truths).map(([type, holds]) => {
      const status = holds ? "True" : "False";
      const before = this.status.conditions?.find((it) => it.type === type && it.status === status);
      const lastTransitionTime = before?.lastTransitionTime ?? new Date().toISOString();
      const explains = holds ? type === phase : type === "Armed";
      const reason = this.#reason || (phase ?? "Waiting");
      return { type, status, reason, message: explains ? message : "", observedGeneration, lastTransitionTime };
    });
  }
}
