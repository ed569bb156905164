/** What the controller and the service both need to run for months: JSON logs and Prometheus metrics. */
import { pino, type Logger } from "pino";
import { collectDefaultMetrics, Registry } from "prom-client";

export interface Telemetry {
  /** One JSON object a line, on stdout. */
  readonly log: Logger;
  /** Already holds the process's default metrics. */
  readonly registry: Registry;
}

export function startTelemetry(name: string): Telemetry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const formatters = { level: (level: string) => ({ level }) };
  return { registry, log: pino({ base: { name }, formatters, timestamp: pino.stdTimeFunctions.isoTime }) };
}

/** Builds the options that every metric needs: its prefixed name, its help text and its registry. */
export const metricNamer =
  (registry: Registry, prefix: string) =>
  (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `${prefix}_${name}`,
    help,
    registers: [registry],
  });
