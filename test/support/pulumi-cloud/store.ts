// What the stand-in holds, with the ways in which a test sets it up and looks at it.
import { randomBytes, randomUUID } from "node:crypto";

export const seconds = (milliseconds = Date.now()) => Math.floor(milliseconds / 1000);

/** Only the organisation's letter case doesn't count. */
const keyOf = (name) => name.replace(/^[^/]*/, (organization) => organization.toLowerCase());

export class Store {
  stacks = new Map();
  tokens = new Map();
  /** The running updates, by their update token. */
  leases = new Map();

  /** `sees` is given a stack's full name. With `needsSaml`, the user must sign in again to reach an organisation. */
  addToken({
    token = `pul-${randomBytes(12).toString("hex")}`,
    user = "alice",
    organizations = ["acme"],
    sees = (name) => [user, ...organizations].includes(name.split("/")[0]),
    needsSaml = false,
  } = {}) {
    this.tokens.set(token, { user, organizations, sees, needsSaml });
    return token;
  }

  /** `{ name, tags, deployment, history, … }`, with the newest update first. Undefined where there is no such stack. */
  stack(name) {
    return this.stacks.get(keyOf(name));
  }

  resources(name) {
    return this.stack(name)?.deployment.resources ?? [];
  }

  create(name, more = {}) {
    const deployment = { manifest: { time: new Date().toISOString(), magic: "", version: "" } };
    const stack = {
      id: randomUUID(),
      name,
      tags: {},
      deployment,
      history: [],
      updates: new Map(),
      key: randomBytes(32),
    };
    this.stacks.set(keyOf(name), Object.assign(stack, more));
    return stack;
  }

  remove(name) {
    this.stacks.delete(keyOf(name));
  }

  /** A live stack without a deploy: its root, StackReferences to `references`, and one `up` with this `config`. */
  plant(name, { references = [], upAt = Date.now(), config = {}, tags = {} } = {}) {
    const [, project, short] = name.split("/");
    const urn = (type, id) => `urn:pulumi:${short}::${project}::${type}::${id}`;
    const entry = (type, id, more) => ({ urn: urn(type, id), type, custom: true, id, ...more });
    const builtin = entry("pulumi:providers:pulumi", "default");
    const provider = `${builtin.urn}::default`;
    const stack = this.create(name, { tags });
    stack.deployment.resources = [
      { urn: urn("pulumi:pulumi:Stack", `${project}-${short}`), type: "pulumi:pulumi:Stack", custom: false },
      ...(references.length > 0 ? [builtin] : []),
      ...references.map((it) =>
        entry("pulumi:pulumi:StackReference", it, { external: true, inputs: { name: it }, provider }),
      ),
    ];
    const values = Object.fromEntries(Object.entries(config).map(([key, string]) => [key, { string }]));
    this.record(stack, { kind: "update", startTime: seconds(upAt), endTime: seconds(upAt), config: values });
    return stack;
  }

  /** Adds an update to the stack's history. */
  record(stack, more) {
    const update = {
      id: randomUUID(),
      version: stack.history.length + 1,
      startTime: seconds(),
      result: "succeeded",
      message: "",
      environment: {},
      config: {},
      ...more,
    };
    stack.history.unshift(update);
    stack.updates.set(update.id, update);
    return update;
  }

  /** The update that holds the stack, if one does. */
  running(stack) {
    return stack.history.find(({ result }) => result === "in-progress");
  }

  /** Starts an update that nobody finishes, as a runner that died leaves it. */
  lock(name) {
    return this.record(this.stack(name), { kind: "update", result: "in-progress" });
  }
}
