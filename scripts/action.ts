// Usage: action.ts run | collect
// The two steps of the GitHub Action; see action.yml. They share a private folder, of which only `upload/` leaves the
// runner. Backups are written beside it, and are copied in once they are known to be locked.
import { randomUUID } from "node:crypto";
import { appendFile, copyFile, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { checkStackName } from "../src/config/environment.js";
import { messageOf } from "../src/core/errors.js";
import { fleetMarkdown, reportMarkdown } from "../src/formats/markdown.js";
import type { FleetReport, Report } from "../src/index.js";
import { hasEmptyPassphrase, readBackup } from "../src/pulumi/backup.js";

/** GitHub drops a step's whole summary if it is over 1 MiB. A character takes three bytes at most. */
const LONGEST_SUMMARY = 300_000;

const { UNWIND_ACTION_INPUTS = "{}", UNWIND_ACTION_DIR: dir = "", ...env } = process.env;
const inputs = JSON.parse(UNWIND_ACTION_INPUTS) as Record<string, string | undefined>;
const input = (name: string): string => inputs[name]?.trim() ?? "";
const upload = join(dir, "upload");
const backups = join(dir, "backups");
const reportFile = join(upload, "report.json");

/** A workflow command, whose message can't start another. */
const annotate = (level: "error" | "warning", message: string): void =>
  console.log(`::${level}::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);

/** Throws on a mistake in the inputs. Each value is joined to its flag, so that none can be read as another flag. */
function commandLine(): string[] {
  const isOn = (name: string): boolean => {
    if (["true", "false", ""].includes(input(name))) return input(name) === "true";
    throw new Error(`The input ${name} must be true or false.`);
  };
  const [command, stack, fleet] = [input("command"), input("stack"), input("fleet")];
  if (command !== "destroy" && command !== "plan") throw new Error("The input command must be destroy or plan.");
  if (stack && fleet) throw new Error("Give the input stack or fleet, not both.");
  if (!stack && !fleet && !isOn("expired")) throw new Error("Give one of the inputs stack, fleet and expired.");
  try {
    if (stack) checkStackName(stack);
  } catch {
    throw new Error(
      `The input stack must be one name, and ${JSON.stringify(stack)} is not. Globs and lists go in fleet.`,
    );
  }
  const more = input("args")
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  return [
    "destroy",
    ...more,
    command === "plan" ? "--dry-run" : "--yes",
    ...(stack || fleet ? [`--stack=${stack || fleet}`] : []),
    ...["expired", "remove"].filter(isOn).map((name) => `--${name}`),
    ...["older-than", "force", "timeout", "config"].filter(input).map((name) => `--${name}=${input(name)}`),
    `--report=${reportFile}`,
    `--log-dir=${join(upload, "logs")}`,
    // A Deployment makes its backups where it runs.
    ...(more.includes("--remote") ? [] : [`--backup-dir=${backups}`]),
  ];
}

async function run(): Promise<number> {
  let args: string[];
  try {
    args = commandLine();
  } catch (error) {
    annotate("error", messageOf(error));
    return 2;
  }
  // Resources' names and hooks' output are printed, and the runner must not take them for workflow commands.
  const token = randomUUID();
  console.log(`::stop-commands::${token}`);
  const child = execa(process.execPath, [join(import.meta.dirname, "../dist/cli/main.js"), ...args], {
    cwd: resolve(env.GITHUB_WORKSPACE ?? "", input("working-directory")),
    env,
    extendEnv: false,
    stdio: ["ignore", "inherit", "inherit"],
    reject: false,
  });
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
  const { exitCode, shortMessage } = await child;
  console.log(`::${token}::`);
  if (exitCode === undefined) annotate("error", shortMessage ?? "unwind didn't end by itself.");
  return exitCode ?? 1;
}

/** Resolves to the number of those that stay on the runner. */
async function collectBackups(): Promise<number> {
  const names = (await readdir(backups).catch(() => [])).filter((name) => name.endsWith(".json"));
  let withheld = 0;
  for (const name of names) {
    const isOpen = await readBackup(join(backups, name))
      .then(hasEmptyPassphrase)
      .catch(() => true);
    if (isOpen) withheld++;
    else {
      await mkdir(join(upload, "backups"), { recursive: true });
      await copyFile(join(backups, name), join(upload, "backups", name));
    }
  }
  return withheld;
}

async function collect(): Promise<number> {
  await mkdir(upload, { recursive: true });
  const withheld = await collectBackups();
  const text = await readFile(reportFile, "utf8").catch(() => "");
  const report = text ? (JSON.parse(text) as Report | FleetReport) : undefined;
  const markdown = report && ("environments" in report ? fleetMarkdown(report) : reportMarkdown(report));
  if (markdown) await writeFile(join(upload, "report.md"), `${markdown}\n`);

  const warning =
    `Backups that an empty passphrase opens were not uploaded (${withheld}), since anyone could read them. ` +
    "Give those stacks a passphrase with `pulumi stack change-secrets-provider passphrase`.";
  if (withheld > 0) annotate("warning", warning);
  const whole = markdown?.replaceAll(`${upload}/`, "").replaceAll(`${dir}/`, "");
  const isCut = (whole?.length ?? 0) > LONGEST_SUMMARY;
  const summary = [
    withheld > 0 && `> [!WARNING]\n> ${warning}`,
    isCut && "> [!NOTE]\n> This summary is cut short. The artifact has the whole report.",
    whole?.slice(0, LONGEST_SUMMARY) ?? '## unwind ended without a report\n\nThe step "Run unwind" says why.',
    whole && input("artifact-name") && "The paths of logs and backups are those within this run's artifact.",
  ];
  await appendFile(env.GITHUB_STEP_SUMMARY ?? "", `${summary.filter(Boolean).join("\n\n")}\n`);
  const outputs = [`upload=${upload}`, ...(report ? [`result=${report.result}`, `report=${reportFile}`] : [])];
  await appendFile(env.GITHUB_OUTPUT ?? "", `${outputs.join("\n")}\n`);
  return 0;
}

process.exitCode = await (process.argv[2] === "run" ? run() : collect());
