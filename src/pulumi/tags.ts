/** A stack's tags. Pulumi Cloud has always had them, and self-managed backends have since Pulumi 3.211. */
import { UnwindError } from "../core/errors.js";
import { readRecord } from "./cloud/stack-record.js";
import type { Tags } from "./folder-backend.js";
import type { StackHandle } from "./stack.js";

/** Read anew each time. Throws where they can't be read, and never takes that for "no tags". */
export async function readTags(stack: StackHandle, signal: AbortSignal): Promise<Tags> {
  const { backend, name, workspace } = stack;
  const fail = (cause: string, next: string): never => {
    throw new UnwindError({ code: "tags-unreadable", object: stack.fullName, cause, next });
  };
  if (backend.api) {
    const record = await readRecord(backend.api, name, signal);
    return record ? (record.tags ?? {}) : fail("Pulumi Cloud doesn't show this stack", "Check the token's rights.");
  }
  // Where a self-managed backend's tags can't be read, Pulumi prints null and succeeds.
  return (
    (await backend.folder?.readTags(name)) ??
    (JSON.parse(await workspace.run(["stack", "tag", "ls", "--json"], { signal })) as Tags | null) ??
    fail(
      `Pulumi can't read its file ${name.stack}.pulumi-tags`,
      `Fix or remove that file under .pulumi/stacks in ${backend.shown}, or get the right to read it.`,
    )
  );
}

/** Resolves once the value has been read back. */
export async function writeTag(stack: StackHandle, tag: string, value: string, signal: AbortSignal): Promise<void> {
  // Pulumi would replace tags that it can't read with this one alone.
  await readTags(stack, signal);
  await stack.workspace.run(["stack", "tag", "set", tag, value], { signal, writes: true });
  const saved = (await readTags(stack, signal))[tag];
  if (saved === value) return;
  throw new UnwindError({
    code: "hold-not-saved",
    object: stack.fullName,
    cause: `its tag ${tag} was written, but ${saved === undefined ? "isn't there now" : `now reads "${saved}"`}`,
    next: "Let any update of this stack end, and run the command again.",
  });
}
