import assert from "node:assert/strict";
import { renameSync, symlinkSync } from "node:fs";
import { chmod, mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { listEntries, PROGRAM, removeEntries } from "../../../src/workspaces/volumes/folder.js";

const keyOf = (name) => Buffer.from(name).toString("base64url");

describe("removing from a volume", () => {
  let dir, volume, outside;
  beforeEach(async () => {
    dir = await mkdtemp(join(tmpdir(), "unwind-folder-"));
    [volume, outside] = [join(dir, "volume"), join(dir, "outside")];
    await Promise.all([mkdir(join(volume, "a/b"), { recursive: true }), mkdir(outside)]);
    await writeFile(join(outside, "precious"), "");
  });
  afterEach(() => rm(dir, { recursive: true }));

  it("unlinks a symbolic link, at any depth, and leaves what it points at", async () => {
    await Promise.all([symlink(outside, join(volume, "link")), symlink(outside, join(volume, "a/b/link"))]);

    assert.deepEqual(await removeEntries(volume, [], ["a", "link", "gone-already"].map(keyOf)), {});

    assert.deepEqual([await readdir(volume), await readdir(outside)], [[], ["precious"]]);
  });

  it("refuses a name that is a path", async () => {
    const keys = ["..", ".", "", "../outside", "a/b"].map(keyOf);

    assert.deepEqual(Object.keys(await removeEntries(volume, [], keys)), keys);

    assert.deepEqual([await readdir(join(volume, "a")), await readdir(outside)], [["b"], ["precious"]]);
  });

  it("doesn't enter a user's folder that is a link", async () => {
    await symlink(outside, join(volume, "user"));

    await assert.rejects(listEntries(volume, ["user"], 10));
    await assert.rejects(removeEntries(volume, ["user"], [keyOf("precious")]));

    assert.deepEqual(await readdir(outside), ["precious"]);
  });

  it("stays in a folder that is swapped for a link while it is being emptied", async () => {
    await writeFile(join(volume, "a/precious"), "");
    let looks = 0;
    // The second check of the signal comes after the folder is read, and before anything in it is unlinked.
    function throwIfAborted() {
      if (++looks !== 2) return;
      renameSync(join(volume, "a"), join(volume, "moved"));
      symlinkSync(outside, join(volume, "a"));
    }

    await removeEntries(volume, [], [keyOf("a")], { throwIfAborted });

    assert.deepEqual([await readdir(join(volume, "moved")), await readdir(outside)], [[], ["precious"]]);
  });

  it("gives up on a folder that is too deep, and goes on with the next", async () => {
    await mkdir(join(volume, "d/".repeat(1001)), { recursive: true });

    const failures = await removeEntries(volume, [], ["d", "a"].map(keyOf));

    assert.deepEqual([Object.values(failures), await readdir(volume)], [["it is more than 1000 folders deep"], ["d"]]);
  });

  it("takes read-only folders too, as the pod's program and without root", async () => {
    await writeFile(join(volume, "a/b/go.mod"), "");
    const user = process.getuid() === 0 ? { uid: 1234, gid: 1234 } : {};
    if (user.uid) await execa("chown", ["-R", "1234:1234", dir]);
    for (const folder of ["a/b", "a"]) await chmod(join(volume, folder), 0o555);

    const { stdout } = await execa(process.execPath, ["-e", PROGRAM, "remove", volume, keyOf("a")], {
      ...user,
      cwd: dir,
    });

    assert.deepEqual([stdout, await readdir(volume)], ["{}", []]);
    assert.doesNotMatch(PROGRAM, /\$[($]/, "Kubernetes would expand this");
  });
});
