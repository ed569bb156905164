import { z } from "zod";
import { DURATION_HINT, parseDuration } from "../core/time/duration.js";

export const MOST_COMPONENTS = 1000;
export const MOST_TUNNELS = 20;
export const MOST_VARIABLES = 1000;
const MOST_PLUGINS = 100;
export const COMPONENT_NAME = /^[a-z\d][\w.-]{0,99}$/i;

/** Messages are a cause and a next step, parted by a line break. */
const text = z.string({ error: "this must be text\nWrite one value here, not a list or a map." }).trim().min(1, {
  error: "this is empty\nGive it a value, or remove the key.",
});
const flag = z.boolean({ error: "this must be true or false\nWrite one of those two words, without quotes." });
const names = z.union([text, z.array(text)], { error: "this must be a name or a list of names\nWrite it as [a, b]." });
const callable = z.custom((value) => typeof value === "function", {
  error: "this must be a function\nOnly the library can give one; in a file, use `dir`.",
});
const stackName = z.preprocess(
  (value) => (typeof value === "number" ? String(value) : value),
  text.regex(/^([\w.-]+\/)?([\w.*?-]|\{stack\})+$/, {
    error:
      "this is no stack name\nUse letters, digits, . _ -, the globs * and ?, and {stack}; an organisation may lead.",
  }),
);
const duration = z
  .string({ error: `this is no duration\n${DURATION_HINT}` })
  .refine((value) => Boolean(parseDuration(value)), { error: `this is no duration\n${DURATION_HINT}` });

const hook = z.union([text, callable]);
const hookList = z.union([hook, z.array(hook)], {
  error: "this must be a command or a list of commands\nPut a command that holds a colon in quotes.",
});
const MAP = { error: "this must be a map of keys\nIndent its keys under it, or write { key: value }." };

export const hooksSchema = z.strictObject(
  {
    beforeDeploy: hookList.optional().describe("Runs first; a failure stops the deploy."),
    afterDeploy: hookList.optional().describe("Runs after a successful deploy."),
    beforeDestroy: hookList.optional().describe("Runs after the confirmation; a failure stops the destroy."),
    afterDestroy: hookList.optional().describe("Runs after a successful destroy."),
    onFailure: hookList.optional().describe("Runs after a refusal, a failure, a leak, a deadline or Ctrl-C."),
    finally: hookList.optional().describe("Runs last, whatever the outcome."),
  },
  MAP,
);

const NO_PORT = { error: "this is no port\nGive the local port that the command opens, from 1 to 65535." };

export const tunnelSchema = z.strictObject(
  {
    run: z
      .string({
        error: "this must be a command\nGive one that keeps the tunnel open, such as ssh -N -L 6443:api:443 host.",
      })
      .pipe(text)
      .describe("A command that keeps the tunnel open for as long as it runs."),
    port: z
      .preprocess(
        (value) => (typeof value === "string" && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
        z.int(NO_PORT).min(1, NO_PORT).max(65535, NO_PORT),
      )
      .describe("The tunnel is ready when this port accepts on loopback."),
    timeout: duration.optional().describe("How long it may take to become ready; `30s` by default."),
  },
  { error: "this must be a tunnel or a list of tunnels\nWrite it as { run: COMMAND, port: NUMBER }." },
);

const variables = z.record(
  z.string(),
  z.preprocess(
    (value) => (typeof value === "boolean" || typeof value === "number" ? String(value) : value),
    z
      .string({ error: 'this must be text\nGive the variable one value. To empty it, write "".' })
      .refine((value) => !value.includes("\0"), { error: "this holds a NUL character\nRemove it." }),
  ),
  MAP,
);

const access = {
  backend: text.optional().describe("A Pulumi backend URL, in place of your login."),
  envFile: text.optional().describe("A dotenv file, laid over the process's variables. Nothing in it is expanded."),
  env: variables.optional().describe("Variables, laid over those of `envFile`. Nothing in them is expanded."),
  connect: z
    .union([tunnelSchema, z.array(tunnelSchema)])
    .optional()
    .describe("A tunnel, or a list of them, to open before anything is probed."),
};

export const componentSchema = z.strictObject(
  {
    dir: text.optional().describe("The folder of a Pulumi project, in any language."),
    project: text
      .regex(/^[\w.-]+$/, { error: "this is no project name\nUse the `name` from its Pulumi.yaml." })
      .optional()
      .describe("In place of `dir`: a project's name. It can be destroyed from its state, but not deployed."),
    program: callable.optional(),
    stack: stackName.optional().describe("Its stack's name; `{stack}` by default. May hold the globs `*` and `?`."),
    dependsOn: names.optional().describe("Components that are deployed before it and destroyed after it."),
    hostedBy: text.optional().describe("The component whose destroy ends its API and data. Implies `dependsOn`."),
    dataIn: text
      .optional()
      .describe("The component that holds its data where the host doesn't, or `external`. Implies `dependsOn`."),
    independentOf: names.optional().describe("Components to which state must add no edge from this one."),
    keep: flag.optional().describe("Destroy it only when `--only` names it. What it depends on stays too."),
    timeout: duration.optional().describe("For all its steps together, such as `40m`."),
    hooks: hooksSchema.optional().describe("Commands to run around this component."),
    ...access,
  },
  { error: "this must be a map of keys\nWrite it as { dir: path/to/project }." },
);

export const environmentSchema = z.strictObject(
  {
    ...access,
    ttl: duration.optional().describe("It expires when its newest `up` is older than this, such as `3d`."),
    requireExisting: flag.optional().describe("A missing stack is a blocker. `--no-require-existing` lifts that."),
    protect: flag.optional().describe("A destroy needs `--force environment`."),
    stacks: z.record(z.string(), stackName, MAP).optional().describe("Stack names that differ here, by component."),
    hooks: hooksSchema.optional().describe("Commands to run around the whole environment."),
  },
  MAP,
);

export const configSchema = z.strictObject(
  {
    $schema: z.string().optional(),
    version: z
      .literal(1, { error: "this release reads only version 1\nUpgrade pulumi-unwind, or write version: 1." })
      .optional()
      .describe("The format's version; 1 by default."),
    baseDir: z.string().optional(),
    plugins: z
      .union(
        [
          text,
          z
            .array(text)
            .max(MOST_PLUGINS, { error: `this lists more than ${MOST_PLUGINS} modules\nJoin some of them.` }),
        ],
        {
          error: "this must be a module or a list of modules\nWrite it as [./unwind/my-provider.js].",
        },
      )
      .optional()
      .describe("Modules whose default export is a provider: paths from the config's folder, or package names."),
    components: z
      .record(z.string(), componentSchema, {
        error: "`components` must be a map of names\nAdd it, as in components: { app: { dir: . } }.",
      })
      .describe("The Pulumi projects of an environment, by name."),
    environments: z.record(z.string(), environmentSchema, MAP).optional().describe("Settings by stack name or glob."),
  },
  { error: "this holds no config\nStart it with `components:`, or let `unwind init` write it." },
);
