/**
 * The only file that bends the Automation API. test/unit/pulumi/automation.test.ts fails on an SDK that no longer bends
 * this way.
 *
 * - It gets a `PulumiCommand` of ours, so that Pulumi runs as our own child process. The SDK's own child would get the
 *   terminal's Ctrl-C, and would never be killed at a deadline.
 * - That command answers some calls itself: see `ANSWERS`. It also adds flags that the API has no option for.
 */
import type * as automation from "@pulumi/pulumi/automation/index.js";
import type { SemVer } from "semver";
import type { Exit } from "../system/process.js";

export type { EngineEvent, PulumiFn, Stack } from "@pulumi/pulumi/automation/index.js";

export interface StackRequest {
  readonly cwd: string;
  /** As `--stack` takes it. */
  readonly stack: string;
  readonly version: SemVer;
  readonly program?: automation.PulumiFn;
  /** Runs `pulumi`, with the variables that the SDK adds. */
  readonly spawn: (args: readonly string[], env: Readonly<Record<string, string>>) => Promise<Exit>;
}

/**
 * What the SDK asks around each operation, and we don't need. Selecting would change the user's own selection, and
 * reading the history can fail after a success.
 */
const ANSWERS: Readonly<Record<string, string>> = {
  "stack select": "",
  "stack --stack": "",
  "stack history": "[]",
  "stack output": "{}",
};

/** It takes most of a second to load, so only runs that need it do. */
export const loadAutomation = (): Promise<typeof automation> => import("@pulumi/pulumi/automation/index.js");

/** A `Stack` each of whose operations calls `spawn` exactly once, and rejects where that exits with an error. */
export async function selectStack({ cwd, stack, version, program, spawn }: StackRequest): Promise<automation.Stack> {
  const { LocalWorkspace, Stack } = await loadAutomation();
  const run = async (args: string[], _cwd: string, env: Record<string, string>): Promise<Exit> => {
    const answer = ANSWERS[args.slice(0, 2).join(" ")];
    if (answer !== undefined) return { code: 0, stdout: answer, stderr: "" };
    const exit = await spawn(args, env);
    if (exit.code !== 0) throw new Error(`pulumi ${args[0]} failed`);
    return exit;
  };
  const workspace = await LocalWorkspace.create({
    workDir: cwd,
    program,
    pulumiCommand: { command: "pulumi", version, run } as unknown as automation.PulumiCommand,
  });
  return Stack.select(stack, workspace);
}
