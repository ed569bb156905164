import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import { metricNamer } from "../system/telemetry.js";
import { statusSchema, type PolicyStatus } from "./policy.js";

export interface Metrics {
  setLeader(is: boolean): void;
  /** Call the result when the reconcile ends. A policy without a phase is no longer counted. */
  startReconcile(): (policy: string, status: PolicyStatus | undefined) => void;
  triggerMissed(): void;
  failed(code: string): void;
  reset(): void;
}

interface PolicySummary {
  readonly phase: NonNullable<PolicyStatus["phase"]>;
  readonly armed: boolean;
  readonly degraded: boolean;
}

function summaryOf({ phase, conditions = [] }: PolicyStatus): PolicySummary | undefined {
  const holds = (type: string): boolean => conditions.some((it) => it.type === type && it.status === "True");
  return phase && { phase, armed: holds("Armed"), degraded: holds("Degraded") };
}

export function registerMetrics(registry: Registry): Metrics {
  const named = metricNamer(registry, "unwind_controller");
  const policies = new Map<string, PolicySummary>();
  new Gauge({
    ...named("policies", "Policies by phase, on the leader"),
    labelNames: ["phase"],
    collect() {
      const all = [...policies.values()];
      for (const phase of statusSchema.shape.phase.unwrap().options) {
        this.set({ phase }, all.filter((it) => it.phase === phase).length);
      }
    },
  });
  for (const [condition, help] of [
    ["armed", "1 while the policy holds its trigger, on the leader"],
    ["degraded", "1 while the policy has a mistake that would spoil its teardown, on the leader"],
  ] as const) {
    new Gauge({
      ...named(`policy_${condition}`, help),
      labelNames: ["policy", "phase"],
      collect() {
        this.reset();
        for (const [policy, it] of policies) this.set({ policy, phase: it.phase }, Number(it[condition]));
      },
    });
  }
  const missed = new Counter(named("triggers_missed_total", "Triggers that were deleted without their teardown"));
  const leader = new Gauge(named("leader", "1 while this replica holds the Lease"));
  const active = new Gauge(named("reconciles_active", "Policies that are being worked on"));
  const seconds = new Histogram({
    ...named("reconcile_seconds", "How long each reconcile took"),
    buckets: [0.1, 1, 10, 60, 600],
  });
  const errors = new Counter({ ...named("errors_total", "Reconciles that ended in a blocker"), labelNames: ["code"] });
  return {
    setLeader: (is) => leader.set(Number(is)),
    failed: (code) => errors.inc({ code }),
    triggerMissed: () => missed.inc(),
    reset: () => policies.clear(),
    startReconcile() {
      const stop = seconds.startTimer();
      active.inc();
      return (policy, status) => {
        stop();
        active.dec();
        const summary = status && summaryOf(status);
        if (summary) policies.set(policy, summary);
        else policies.delete(policy);
      };
    },
  };
}
