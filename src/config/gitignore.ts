import { appendFile, readFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../core/errors.js";

const RULE = ".unwind/";
const COVERS = /^\uFEFF?(\/|\*\*\/)?\.unwind(\/\*{0,2})? *\r?$/;

/** Keeps backups and logs out of git. Resolves to a note for the user where that can't be done. */
export async function ignoreUnwindFolder(dir: string): Promise<string | undefined> {
  const path = join(dir, ".gitignore");
  const byHand = (why: string): string => `Add ${RULE} to .gitignore yourself, as it holds state backups: ${why}.`;
  try {
    const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" ? "" : Promise.reject(error),
    );
    if (text.includes("\0")) return byHand("the file is UTF-16, which git can't read, so save it as UTF-8");
    if (text.split("\n").some((line) => COVERS.test(line))) return undefined;
    const newline = text.includes("\r\n") ? "\r\n" : "\n";
    await appendFile(path, `${text === "" || text.endsWith("\n") ? "" : newline}${RULE}${newline}`);
    return undefined;
  } catch (error) {
    return byHand(messageOf(error));
  }
}
