// Operators bind some ports on every address and take no flag against it, so they run where only loopback exists.
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { ROOT } from "../checkout.js";
import { LabError } from "../errors.js";

/** Set for the commands that run in isolation. */
export const ISOLATED = "LAB_ISOLATED";

/**
 * A command that runs its further arguments in a new network namespace, with `scratch` as the temporary folder. They
 * see an empty `.lab`, because the servers that the real one lists can't be reached from there.
 */
export async function isolatingCommand(scratch: string): Promise<string[]> {
  const lab = join(ROOT, ".lab");
  await mkdir(lab, { recursive: true });
  const setUp = '(PATH="$PATH:/usr/sbin:/sbin" && ip link set lo up) && mount -t tmpfs lab "$0" && exec "$@"';
  const asRoot = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const args = [...asRoot, "--net", "--mount", "sh", "-c", setUp, lab, "env", `TMPDIR=${scratch}`, `${ISOLATED}=1`];

  const trial = await execa("unshare", [...args, "true"], { reject: false });
  if (trial.failed) {
    throw new LabError(
      `Could not make a network namespace for the operators: ${trial.stderr || trial.shortMessage}\n` +
        "Install util-linux and iproute2, and allow unprivileged user namespaces or run as root.",
    );
  }
  return ["unshare", ...args];
}
