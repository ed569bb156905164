import type { DrainOptions, DrainPlan, DrainReport } from "../actions/drain.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import { clusterFlags, environmentFlags, finalizerGraceFlag, listFlag, runFlags, textFlag } from "./flags.js";
import { blockerLines, colorsFor, plain, printJson, printProgress, printResult } from "./output.js";
import { indent, diagnosticLines } from "./screen/diagnostics.js";
import { watchSignals } from "./signals.js";

export const drainCommand = defineCommand({
  command: "drain",
  describe: "Drain and delete a Kubernetes namespace that no stack owns",
  flags: {
    namespace: { ...listFlag("The namespaces to drain and delete"), alias: "n", demandOption: true },
    ...clusterFlags,
    yes: runFlags.yes,
    "dry-run": runFlags["dry-run"],
    force: listFlag("Accept a risk: finalizers, data, foreign"),
    timeout: runFlags.timeout,
    "resource-timeout": textFlag("resource-timeout", "For each wait (10m)"),
    "finalizer-grace": finalizerGraceFlag,
    json: environmentFlags.json,
  },
  examples: [
    ["unwind drain --namespace shop --dry-run", "See what holds it"],
    ["unwind drain -n shop --yes --force finalizers", "Get past an operator that is gone"],
  ],
  async run(args) {
    const [{ drain }, { knownOptions }] = await Promise.all([
      import("../actions/drain.js"),
      import("../config/option-names.js"),
    ]);
    const { signal } = watchSignals(() => printProgress("Stopping."));
    const word = args.namespace.join(",");
    const report = await drain({
      ...knownOptions(args, "drain"),
      namespaces: args.namespace,
      force: args.force as DrainOptions["force"],
      signal,
      onEvent: (event) => event.type === "waiting" && printProgress(plain(`waiting for ${event.message}`)),
      confirm(plan) {
        printProgress([...planLines(plan), ...diagnosticLines(plan, colorsFor(process.stderr))].join("\n"));
        return args.yes
          ? true
          : confirmByTyping(`This deletes ${args.namespace.join(", ")}, with the contents.`, word, signal);
      },
    });
    if (args.json) printJson(report);
    else printResult(reportLines(report).join("\n"));
    return report.exitCode;
  },
});

const planLines = ({ server, context, steps }: DrainPlan): string[] =>
  [`Drain at ${server} (context ${context})`, ...indent(steps, 2)].map(plain);

function reportLines(report: DrainReport): string[] {
  const colors = colorsFor(process.stdout);
  return [
    ...(report.dryRun || report.result === "refused" ? planLines(report) : []),
    ...report.namespaces.map(({ name, outcome }) => `${colors.bold(name)}: ${outcome}`),
    ...diagnosticLines(report, colors),
    ...report.blockers.flatMap((blocker) => blockerLines(blocker, colors)),
  ];
}
