import { join } from "node:path";
import { execa } from "execa";
import semver from "semver";
import type { InstallContext } from "./cache.js";
import { condaPart } from "./conda.js";

/** Code is compiled unoptimised, for a quick build; Go's own packages are not. */
export const QUICK_BUILD = ["-gcflags=all=-N -l -dwarf=false", "-gcflags=std=-dwarf=false"];

export const GO_ENV = { CGO_ENABLED: "0", GOGC: "off", GOMEMLIMIT: "3GiB", GOFLAGS: "-buildvcs=false", GOWORK: "off" };

const condaGo = condaPart("go", "Go", ["go-nocgo=1.26.3"]);

/** The user's own `go` if it is new enough, or else conda-forge's. */
export async function findGo(context: InstallContext): Promise<string> {
  const { stdout } = await execa("go", ["env", "GOVERSION"], { reject: false });
  return semver.gte(semver.coerce(stdout) ?? "0.0.0", "1.26.0") ? "go" : join(await context.need(condaGo), "bin/go");
}
