// Usage: node scripts/run.js [FILE.ts [ARG…]]
// Brings node_modules and dist up to date, then runs FILE in this process. It runs on a fresh clone, so it imports
// no package at the top, and it writes to stderr alone, so that FILE's stdout stays clean.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const root = join(import.meta.dirname, "..");
const builtFrom = join(root, "node_modules/.cache/unwind-dist");

/** @param {string} command @param {string[]} args @returns {void} */
function run(command, args) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status === 0) return;
  console.error(`\`${command} ${args.join(" ")}\` failed${error ? `: ${error.message}` : ""}.`);
  process.exit(1);
}

/** @param {string} file @returns {Record<string, { version?: string, optional?: boolean }>} */
function packagesIn(file) {
  return existsSync(join(root, file)) ? JSON.parse(readFileSync(join(root, file), "utf8")).packages : {};
}

/** npm lists what it installed once it has finished, so this also notices an install that was cut off. */
function installPackages() {
  const installed = packagesIn("node_modules/.package-lock.json");
  const isMissing = ([path, wanted]) =>
    path.includes("node_modules/") && !wanted.optional && installed[path]?.version !== wanted.version;
  if (!Object.entries(packagesIn("package-lock.json")).some(isMissing)) return;
  console.error("Installing npm packages…");
  // No scripts: a provider SDK's would download its plugin into the user's own Pulumi home.
  run("npm", [
    "install",
    "--no-save",
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ]);
}

function build() {
  const sources = readdirSync(join(root, "src"), { recursive: true }).map((path) => join("src", path));
  const inputs = ["src", ...sources, "tsconfig.json", "tsconfig.build.json"];
  const newest = String(Math.max(...inputs.map((path) => statSync(join(root, path)).mtimeMs)));
  if (existsSync(join(root, "dist")) && existsSync(builtFrom) && readFileSync(builtFrom, "utf8") === newest) return;
  const buildInfo = `${builtFrom}.tsbuildinfo`;
  const incremental = ["--incremental", "--tsBuildInfoFile", buildInfo];
  // The compiler believes its record of the last build, even where dist has been deleted since.
  if (!existsSync(join(root, "dist"))) rmSync(buildInfo, { force: true });
  mkdirSync(dirname(builtFrom), { recursive: true });
  run(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json", ...incremental]);
  writeFileSync(builtFrom, newest);
}

installPackages();
build();

const [file, ...args] = process.argv.slice(2);
if (file) {
  process.argv = [process.execPath, resolve(file), ...args];
  (await import("tsx/esm/api")).register();
  await import(pathToFileURL(file).href);
}
