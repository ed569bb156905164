import type { Diagnostics } from "../core/plan/plan.js";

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
