import { chmod, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import pLimit from "p-limit";
import { LabError } from "../errors.js";
import type { InstallContext, Part } from "./cache.js";
import { downloadRelease, GITHUB, isOffline } from "./releases.js";

const MICROMAMBA = "2.9.0-0";

const micromamba: Part = {
  name: "micromamba",
  title: "micromamba",
  pins: MICROMAMBA,
  async install({ dir }) {
    const platform = process.arch === "arm64" ? "linux-aarch64" : "linux-64";
    const url = `${GITHUB}/mamba-org/micromamba-releases/releases/download/${MICROMAMBA}/micromamba-${platform}`;
    await downloadRelease(url, `${url}.sha256`, join(dir, "micromamba"));
    await chmod(join(dir, "micromamba"), 0o755);
  },
};

// Environments share one package cache, which its lock gives to one installer at a time.
const oneAtATime = pLimit(1);

/** An environment of conda-forge packages. */
export function condaPart(name: string, title: string, packages: string[]): Part {
  return {
    name,
    title,
    pins: packages,
    async install(context) {
      const conda = await findConda(context);
      await rmdir(context.dir); // Installers refuse a folder that they didn't make.
      const args = ["create", "--yes", "--prefix", context.dir, "--override-channels", "--channel", "conda-forge"];
      await oneAtATime(() => context.run(conda, [...args, ...packages], { cwd: join(context.dir, "..") }));
    },
  };
}

async function findConda(context: InstallContext): Promise<string> {
  for (const name of ["micromamba", "mamba", "conda"]) {
    if (!(await execa(name, ["--version"], { reject: false })).failed) return name;
  }
  if (isOffline()) {
    throw new LabError("The lab needs micromamba, mamba or conda. Put one on PATH, or unset LAB_OFFLINE to fetch one.");
  }
  return join(await context.need(micromamba), "micromamba");
}
