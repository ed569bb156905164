/** Keeps two runs on this machine off the same stacks. Pulumi's lock can't: it is released between operations. */
import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isAlive } from "./liveness.js";

export type Claim = { readonly release: () => Promise<void> } | { readonly rival: number };

/** After a container restarts, we may have the id of the process that was killed, so the id alone doesn't identify us. */
const THIS_PROCESS = `${process.pid}-${randomUUID()}`;

/** Writes its own claim first and looks for others second, so of two racing runs at most one wins. */
export async function claim(keys: readonly string[]): Promise<Claim> {
  const folder = join(tmpdir(), `unwind-claims-${process.getuid?.()}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const own = `${THIS_PROCESS}-${randomUUID()}.json`;
  const release = (): Promise<void> => rm(join(folder, own), { force: true });
  await writeFile(join(folder, `${own}.new`), JSON.stringify(keys));
  await rename(join(folder, `${own}.new`), join(folder, own));

  for (const name of await readdir(folder)) {
    const pid = Number.parseInt(name);
    if (pid === process.pid ? !name.startsWith(THIS_PROCESS) : !isAlive(pid))
      await rm(join(folder, name), { force: true });
    else if (name !== own && name.endsWith(".json")) {
      const claimed = JSON.parse(await readFile(join(folder, name), "utf8").catch(() => "[]")) as string[];
      if (claimed.some((key) => keys.includes(key))) return release().then(() => ({ rival: pid }));
    }
  }
  return { release };
}
