import { UnwindError } from "../core/errors.js";
import { entryLine, type WorkspaceReport, type WorkspacesReport } from "../workspaces/report.js";
import { defineCommand } from "./command.js";
import { confirmByTyping } from "./confirm.js";
import { environmentFlags, runFlags, switchFlag, textFlag } from "./flags.js";
import { blockerLines, colorsFor, plain, printJson, printProgress, printResult, type Colors } from "./output.js";
import { indent } from "./screen/diagnostics.js";
import { watchSignals } from "./signals.js";
import { cleanerFlags, cleanerSettingsOf } from "./cleaner-flags.js";

export const workspacesCommand = defineCommand({
  command: "workspaces clean",
  describe: "Remove users' Che workspaces, or the folders that belong to none",
  flags: {
    user: { ...textFlag("user", "The user's name"), alias: "u" },
    namespace: { ...textFlag("namespace", "The user's namespace"), alias: "n" },
    all: switchFlag("Every user"),
    selector: textFlag("selector", "With --all: only namespaces with these labels"),
    "delete-all-workspaces": switchFlag("Stop and delete every workspace; otherwise only orphan folders go"),
    "skip-running": switchFlag("With --all: pass over users whose workspaces run, and list them"),
    keep: textFlag("keep", "Globs of entries to spare, separated by |"),
    yes: runFlags.yes,
    "dry-run": runFlags["dry-run"],
    timeout: textFlag("timeout", "For each namespace (10m)"),
    json: environmentFlags.json,
    ...cleanerFlags,
  },
  examples: [
    ["unwind workspaces clean --all --dry-run", "See everyone's orphan folders"],
    ["unwind workspaces clean --user developer --delete-all-workspaces", "Reset one account"],
  ],
  async run(args) {
    // yargs takes any word for it.
    if (args.clean !== "clean") {
      const [cause, next] = ["its one command is clean", "See `unwind workspaces --help`."];
      throw new UnwindError({ code: "usage", object: "unwind workspaces", cause, next });
    }
    const { cleanWorkspaces } = await import("../workspaces/index.js");
    const { signal } = watchSignals(() => printProgress("Stopping."));
    const { user, namespace, all, selector, deleteAllWorkspaces, skipRunning, keep, dryRun, timeout } = args;
    function confirm(plan: WorkspacesReport): Promise<boolean> {
      printProgress(reportText(plan, colorsFor(process.stderr)));
      return confirmByTyping("This deletes all of the above.", user ?? namespace ?? "all", signal);
    }
    const report = await cleanWorkspaces({
      ...(await cleanerSettingsOf(args)),
      user,
      namespace,
      all,
      selector,
      deleteAllWorkspaces,
      skipRunning,
      keep,
      dryRun,
      timeout,
      signal,
      onEvent: (it) => it.type === "waiting" && printProgress(plain(`${it.component}: waiting for ${it.message}`)),
      confirm: args.yes ? undefined : confirm,
    });
    if (args.json) printJson(report);
    else printResult(reportText(report, colorsFor(process.stdout)));
    return report.exitCode;
  },
});

const VERBS = { kept: "keeping", planned: "should delete", deleted: "deleted", failed: "failed to delete" };

const workspaceLine = ({ outcome, name, id }: WorkspaceReport): string => `${VERBS[outcome]} workspace ${name} (${id})`;

function reportText({ server, dryRun, namespaces, blockers }: WorkspacesReport, colors: Colors): string {
  const because = (line: string, reason?: string): string => plain(reason ? `${line}: ${reason}` : line);
  const skipped = namespaces.filter((it) => it.skipped).map(({ user }) => plain(user));
  return [
    `${dryRun ? "Dry run for workspaces" : "Workspaces"} at ${server}`,
    ...namespaces.flatMap((it) => [
      `${colors.bold(it.namespace)}, of ${plain(it.user)}: ${it.skipped ? `skipped, as ${plain(it.skipped)}` : it.result}`,
      ...indent(
        [
          ...it.workspaces.map((workspace) => because(workspaceLine(workspace), workspace.reason)),
          ...it.entries.map((entry) => because(entryLine(entry), entry.reason)),
          ...(it.workspaces.length + it.entries.length + it.blockers.length === 0 ? ["nothing to clean"] : []),
          ...it.warnings.map((warning) => `${colors.yellow("warning:")} ${plain(warning)}`),
          ...it.blockers.flatMap((blocker) => blockerLines(blocker, colors)),
        ],
        2,
      ),
    ]),
    ...blockers.flatMap((blocker) => blockerLines(blocker, colors)),
    ...(skipped.length > 0 ? [`Skipped, as their workspaces run: ${skipped.join(", ")}`] : []),
    ...(namespaces.length + blockers.length === 0 ? ["No namespace belongs to a user."] : []),
  ].join("\n");
}
