/** What `pulumi login` has saved. */
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { CliOptions } from "./cli.js";

export interface Login {
  readonly current?: string;
  readonly accessTokens?: Readonly<Record<string, string>>;
}

/** Empty where it can't be read; Pulumi then says why. */
export function readLogin(env: CliOptions["env"]): Promise<Login> {
  const folder = env.PULUMI_CREDENTIALS_PATH || env.PULUMI_HOME || join(env.HOME ?? homedir(), ".pulumi");
  return readFile(join(folder, "credentials.json"), "utf8")
    .then((text) => JSON.parse(text) as Login)
    .catch(() => ({}));
}

/** The current login, if it is to a folder. */
export async function fileLogin(env: CliOptions["env"]): Promise<string | undefined> {
  const { current } = await readLogin(env);
  return current?.startsWith("file://") ? current : undefined;
}
