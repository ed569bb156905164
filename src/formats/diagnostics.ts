import type { Blocker } from "../core/errors.js";
import type { Diagnostics } from "../core/plan/plan.js";
import type { Report, StepReport } from "../core/report/report.js";

/** The blocker's next step. It always names the force word, if there is one. */
export const nextStep = ({ next, force }: Blocker, component?: string): string =>
  force === undefined || next.includes(`--force ${force}`)
    ? next
    : `${next} Or accept the risk with --force ${force}${component && force !== "environment" ? `=${component}` : ""}.`;

/** The failed steps that have output to show: of this component, or of the environment's own hooks. */
export const failedSteps = ({ steps }: Report, component: string | undefined): StepReport[] =>
  steps.filter((step) => step.component === component && step.status === "failed" && (step.log ?? step.tail?.length));

/** All diagnostics but the blockers, each with its label. */
export const diagnosticRows = ({
  forced,
  warnings,
  leaks,
  retained,
  lost = [],
  notChecked,
  notes,
}: Diagnostics): [string, string][] => [
  ...forced.map(({ word, what }): [string, string] => ["forced", `${word}: ${what}`]),
  ...leaks.map(({ object, reason }): [string, string] => ["possible leak", `${object}: ${reason}`]),
  ...lost.map(({ object, reason }): [string, string] => ["lost", `${object}: ${reason}`]),
  ...warnings.map((text): [string, string] => ["warning", text]),
  ...retained.map(({ object, reason }): [string, string] => ["retained", `${object}: ${reason}`]),
  ...notChecked.map((text): [string, string] => ["not checked", text]),
  ...notes.map((text): [string, string] => ["note", text]),
];
