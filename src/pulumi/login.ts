/** Pulumi's login. Its token is always asked of the CLI, since the file that holds it may be encrypted. */
import { mkdtemp, readFile, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Variables } from "../config/environment.js";
import { textAt } from "../core/state/properties.js";
import type { Call, Cli } from "./cli.js";

/**
 * A CLI that is logged out and sees one of these takes itself to be run by an AI agent, and may sign up for a new
 * account. Every stack would then be missing, and the teardown would seem to have nothing to do.
 */
const SIGNUP_VARIABLES = `PULUMI_ENABLE_AUTOMATIC_AGENT_SIGNUP AI_AGENT ANTIGRAVITY_AGENT AUGMENT_AGENT CLAUDECODE
  CLAUDE_CODE CLAUDE_CODE_IS_COWORK CODEX_CI CODEX_SANDBOX CODEX_THREAD_ID COPILOT_ALLOW_ALL COPILOT_GITHUB_TOKEN
  COPILOT_MODEL CURSOR_AGENT CURSOR_TRACE_ID GEMINI_CLI GOOSE_PROVIDER OPENCODE OPENCODE_CALLER OPENCODE_CLIENT REPL_ID`;

/** Laid over the variables of every `pulumi` that may reach Pulumi Cloud. */
export const NO_SIGNUP: Variables = Object.fromEntries(SIGNUP_VARIABLES.split(/\s+/).map((name) => [name, undefined]));

/** The address of the current login. Undefined where the file is missing or encrypted; `pulumi whoami` then knows. */
async function currentLogin(env: Variables): Promise<string | undefined> {
  const folder = env.PULUMI_CREDENTIALS_PATH || env.PULUMI_HOME || join(env.HOME ?? homedir(), ".pulumi");
  return readFile(join(folder, "credentials.json"), "utf8")
    .then((text) => textAt(JSON.parse(text), "current"))
    .catch(() => undefined);
}

/** The current login, if it is to a folder. This spares a process. */
export async function fileLogin(env: Variables): Promise<string | undefined> {
  const current = await currentLogin(env);
  return current?.startsWith("file://") ? current : undefined;
}

export interface CloudLogin {
  readonly address: string;
  readonly token: string;
}

const PRINT_LOGIN = "JSON.stringify({ address: process.env.PULUMI_API, token: process.env.PULUMI_ACCESS_TOKEN })";

/**
 * For a CLI without `pulumi api`. It gives a tool that it starts the address and the token of its login, so it is asked
 * to start one that prints them. The oldest releases give neither; there the token must be in the variables already.
 * No address is ever assumed, because the token may be a self-hosted service's.
 */
export async function askForLogin(cli: Cli, call: Call): Promise<CloudLogin | undefined> {
  // Only within a project does the CLI look its login up.
  const cwd = await mkdtemp(join(call.cwd, "login-"));
  await writeFile(join(cwd, "Pulumi.yaml"), "name: unwind\nruntime: nodejs\n");
  const env: Variables = { ...cli.options.env, ...call.env, PULUMI_API: undefined, NODE_OPTIONS: undefined };
  const args = ["plugin", "run", process.execPath, "--", "--print", PRINT_LOGIN, "--"];
  const { code, stdout } = await cli.spawn(args, { ...call, cwd, env });
  const given = JSON.parse((code === 0 && /^{.*}$/m.exec(stdout)?.[0]) || "{}") as Partial<CloudLogin>;
  const address = given.address || env.PULUMI_BACKEND_URL || (await currentLogin(env));
  const token = env.PULUMI_ACCESS_TOKEN || given.token;
  return address && token ? { address, token } : undefined;
}
