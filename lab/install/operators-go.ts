// Parts that are made from Go modules: a command of one, or some of its files.
import { readFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { InstallContext, Part } from "./cache.js";
import { findGo, GO_ENV, QUICK_BUILD } from "./go-compiler.js";

export interface GoModule {
  readonly path: string;
  readonly version: string;
}

interface GoMod {
  Replace?: { Old: { Path: string }; New: { Path: string; Version?: string } }[] | null;
}

/** The command in a module's `folder`, built as `bin/NAME`. */
export function goCommand(name: string, title: string, module: GoModule, folder: string): Part {
  return {
    name,
    title: `${title} ${module.version}`,
    pins: [module, folder],
    async install(context) {
      const command = join(module.path, folder);
      const go = await startModule(context, module);
      await go("get", "-tool", `${command}@${module.version}`);
      await go("build", ...QUICK_BUILD, "-ldflags=-s -w", "-o", `bin/${name}`, command);
    },
  };
}

/** A command of ours, in one `file`, that uses `module` as a library. It is built as `bin/NAME`. */
export function goWrapper(name: string, title: string, module: GoModule, file: string): Part {
  return {
    name,
    title: `${title} ${module.version}`,
    pins: [module, readFileSync(file, "utf8")],
    async install(context) {
      const go = await startModule(context, module);
      await copyFile(file, join(context.dir, "main.go"));
      // Only a module below the library's path may import its internal packages.
      await go("mod", "edit", `-module=${module.path}/${name}`, `-require=${module.path}@${module.version}`);
      await go("build", "-mod=mod", ...QUICK_BUILD, "-ldflags=-s -w", "-o", `bin/${name}`, ".");
    },
  };
}

/** The files in some folders of some modules, side by side. */
export function goFiles(name: string, title: string, folders: [GoModule, string][]): Part {
  return {
    name,
    title,
    pins: folders,
    async install(context) {
      for (const [module, folder] of folders) {
        const source = join(await download(context, module), folder);
        await context.run("cp", ["-rL", "--no-preserve=mode", `${source}/.`, "."]);
      }
    },
  };
}

/** Makes the part's folder a module that can depend on `module`, and resolves to a function that runs Go there. */
async function startModule(context: InstallContext, module: GoModule): Promise<(...args: string[]) => Promise<void>> {
  const compiler = await findGo(context);
  const go = (...args: string[]): Promise<void> => context.run(compiler, args, { env: GO_ENV });
  const goMod = join(await download(context, module), "go.mod");
  await go("mod", "init", "operator");

  // Go ignores the `replace` lines of a dependency, and operators don't compile without theirs.
  const { Replace } = JSON.parse((await execa(compiler, ["mod", "edit", "-json", goMod])).stdout) as GoMod;
  for (const { Old, New } of Replace ?? []) {
    if (New.Version) await go("mod", "edit", "-replace", `${Old.Path}=${New.Path}@${New.Version}`);
  }
  return go;
}

/** Resolves to the module's folder in Go's own cache. */
async function download(context: InstallContext, module: GoModule): Promise<string> {
  const compiler = await findGo(context);
  const args = ["mod", "download", `${module.path}@${module.version}`];
  await context.run(compiler, args, { env: GO_ENV });
  const { stdout } = await execa(compiler, args.toSpliced(2, 0, "-json"), { cwd: context.dir, env: GO_ENV });
  return (JSON.parse(stdout) as { Dir: string }).Dir;
}
