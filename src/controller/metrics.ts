import { Counter, Gauge, Histogram, type Registry } from "prom-client";
import { metricNamer } from "../system/telemetry.js";
import { statusSchema, type PolicyStatus } from "./policy.js";

export interface Metrics {
  setLeader(is: boolean): void;
  /** Call the result when the reconcile ends. A policy without a phase is no longer counted. */
  startReconcile(): (policy: string, phase: PolicyStatus["phase"]) => void;
  failed(code: string): void;
  reset(): void;
}

export function registerMetrics(registry: Registry): Metrics {
  const named = metricNamer(registry, "unwind_controller");
  const phases = new Map<string, PolicyStatus["phase"]>();
  new Gauge({
    ...named("policies", "Policies by phase, on the leader"),
    labelNames: ["phase"],
    collect() {
      const all = [...phases.values()];
      for (const phase of statusSchema.shape.phase.unwrap().options) {
        this.set({ phase }, all.filter((it) => it === phase).length);
      }
    },
  });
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
    reset: () => phases.clear(),
    startReconcile() {
      const stop = seconds.startTimer();
      active.inc();
      return (policy, phase) => {
        stop();
        active.dec();
        if (phase) phases.set(policy, phase);
        else phases.delete(policy);
      };
    },
  };
}
