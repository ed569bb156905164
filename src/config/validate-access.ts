/** Checks the sense of `env` and `connect`, in components and environments. */
import { isDeepStrictEqual } from "node:util";
import { listOf, type AccessConfig, type Config } from "../core/config.js";
import type { Fail, Path } from "./locate.js";
import { MOST_TUNNELS, MOST_VARIABLES } from "./schema.js";

export function checkAccess({ components, environments = {} }: Config, fail: Fail): void {
  /** The first component with a tunnel on each port. */
  const owners = new Map<number, { name: string; tunnel: unknown }>();

  function check(settings: AccessConfig, at: readonly [string, string]): void {
    checkVariables(settings, at, fail);
    const tunnels = listOf(settings.connect);
    if (tunnels.length > MOST_TUNNELS)
      fail(
        [...at, "connect"],
        "key",
        `it lists more than ${MOST_TUNNELS} tunnels`,
        "Open several ports with one command.",
      );

    const [section, name] = at;
    tunnels.forEach(({ run, port }, index) => {
      const path = [...at, "connect", ...(Array.isArray(settings.connect) ? [index] : []), "port"];
      if (tunnels.findIndex((it) => it.port === port) < index)
        fail(path, "value", `port ${port} is given twice`, "Give each tunnel a port of its own.");

      // Components may share a tunnel, as long as it is certain to lead to the same place for each.
      const tunnel = [section, run, settings.env, settings.envFile];
      const owner = owners.get(port);
      if (owner && !isDeepStrictEqual(owner.tunnel, tunnel)) {
        const next = "Use another port. Components can share one only with the same `run`, `env` and `envFile`.";
        fail(path, "value", `port ${port} is taken by another tunnel, that of ${owner.name}`, next);
      }
      if (section === "components") owners.set(port, owner ?? { name, tunnel });
    });
  }

  for (const [name, component] of Object.entries(components)) check(component, ["components", name]);
  for (const [name, environment] of Object.entries(environments)) check(environment, ["environments", name]);
}

function checkVariables({ env = {} }: AccessConfig, at: Path, fail: Fail): void {
  const names = Object.keys(env);
  if (names.length > MOST_VARIABLES)
    fail([...at, "env"], "key", `it has more than ${MOST_VARIABLES} variables`, "Move them to an `envFile`.");
  for (const name of names.filter((it) => !/^[A-Za-z_]\w*$/.test(it))) {
    const next = "Use letters, digits and underscores, and write it as NAME: value.";
    fail([...at, "env", name], "key", `"${name}" can't be a variable's name`, next);
  }
}
