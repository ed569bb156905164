// The command line on a real pseudo-terminal, which util-linux's `script` provides.
import assert from "node:assert/strict";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { CLI } from "../../lab/checkout.js";
import { groupsProgram, keycloakAdmin, keycloakGateway } from "../support/keycloak.js";
import { eventually } from "../support/processes.js";
import { createWorld, removeWorlds } from "../support/world.js";

const [ESCAPE, CTRL_C] = ["\x1b", "\x03"];
const COLOUR = new RegExp(`${ESCAPE}\\[[39][0-7]m`);

// One deployment serves all: only the last test destroys it.
describe("on a terminal", () => {
  let admin, gateway, realm, world, env;
  before(async () => {
    [admin, gateway, world] = await Promise.all([keycloakAdmin(), keycloakGateway(), createWorld()]);
    realm = await admin.newRealm();
    await world.up("app", groupsProgram(world.servers, { realm, url: gateway.url, names: ["a", "b"] }));
    await world.configure({ components: { app: {} } });
    const bin = join(world.dir, "bin");
    await mkdir(bin);
    await writeFile(join(bin, "unwind"), `#!/bin/sh\nexec node '${CLI}' "$@"\n`, { mode: 0o755 });
    const PATH = [bin, world.env.PATH].join(delimiter);
    env = { ...world.env, PATH, SHELL: "/bin/bash", TERM: "xterm", CI: "", NO_COLOR: undefined };
  });
  after(async () => {
    gateway.stop();
    await Promise.all([admin.cleanUp(), removeWorlds()]);
  });

  function terminal(command, more = {}) {
    const options = { cwd: world.dir, env: { ...env, ...more }, extendEnv: false, reject: false };
    const child = execa("script", ["-qec", `stty cols 120 rows 40; exec ${command}`, "/dev/null"], options);
    let raw = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (raw += text));
    return {
      ended: child,
      type: (keys) => child.stdin.write(keys),
      shows: (pattern) => eventually(() => pattern.test(stripVTControlCharacters(raw)), `${pattern} on the screen`),
    };
  }

  async function answer(keys, more) {
    const screen = terminal("unwind destroy --stack dev", more);
    await screen.shows(/app[^]*This destroys 2 resources of app\. Type "dev" to go on/);
    screen.type(keys);
    return screen;
  }

  for (const [what, keys] of [
    ["another word", "yes\r"],
    ["Enter alone", "\r"],
    ["Ctrl-C", CTRL_C],
  ]) {
    it(`${what} at the question changes nothing, and exits 8`, async () => {
      const { exitCode, stdout } = await (await answer(keys)).ended;
      assert.equal(exitCode, 8, stdout);
      assert.match(stdout, COLOUR);
      assert.match(stdout, /nothing was changed/);
      assert.deepEqual(await admin.groups(realm), ["a", "b"]);
    });
  }

  it("NO_COLOR leaves the plan, the question and the summary without colour", async () => {
    const { stdout } = await (await answer("\r", { NO_COLOR: "1" })).ended;
    assert.doesNotMatch(stdout, COLOUR);
  });

  it("leaves colour out of a log that stderr is redirected to", async () => {
    await terminal("unwind destroy --stack dev --dry-run 2> progress.log").ended;
    const log = await readFile(join(world.dir, "progress.log"), "utf8");
    assert.deepEqual([log.includes("Stage 1"), log.includes(ESCAPE)], [true, false]);
  });

  it("prints plain lines in CI", async () => {
    const { exitCode, stdout } = await terminal("unwind destroy --stack dev --dry-run", { CI: "true" }).ended;
    assert.deepEqual([exitCode, stdout.includes(ESCAPE)], [0, false]);
  });

  it("completes commands and flags in bash, and runs nothing for it", async () => {
    const shell = terminal("env PS1='ready> ' bash --norc", { HISTFILE: "/dev/null" });
    await shell.shows(/ready> /);
    shell.type("source <(unwind completion)\runwind destr\t");
    await shell.shows(/unwind destroy /);
    shell.type("--stack dev --yes --finalizer-g\t");
    await shell.shows(/--finalizer-grace /);
    shell.type("1s --expi\t");
    await shell.shows(/--expired /);
    shell.type(CTRL_C);
    await shell.shows(/\^C[^]*ready> /);
    shell.type("exit\r");
    await shell.ended;
    assert.deepEqual(await admin.groups(realm), ["a", "b"]);
  });

  it("destroys once the stack's name is typed, showing the count, the time and what is being deleted", async () => {
    let release;
    const held = new Promise((resolve) => (release = () => resolve()));
    gateway.intercept = ({ method }) => method === "DELETE" && held;
    const screen = await answer("dev\r");
    await screen.shows(/app +0\/2 +\d+s +Group [ab]/);
    release();
    const { exitCode, stdout } = await screen.ended;
    assert.equal(exitCode, 0, stdout);
    assert.match(stripVTControlCharacters(stdout), /app +destroyed/);
    assert.deepEqual(await admin.groups(realm), []);
  });
});
