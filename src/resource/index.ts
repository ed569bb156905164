import * as pulumi from "@pulumi/pulumi";
import type { ForceWord } from "../core/errors.js";

/** All of it is saved in the state, where a later destroy finds it. */
export interface EnvironmentArgs {
  /** The environment; by default, the one named as this stack, in its organisation. It can't be changed later. */
  readonly stack?: string;
  /** The config file, from the project's folder; by default, the nearest `unwind.yaml`. */
  readonly config?: string;
  /** True by default: a Deployment's token may not see a stack, which then looks the same as a missing one. */
  readonly requireExisting?: boolean;
  /** The rest are as the command line's flags. */
  readonly force?: readonly (ForceWord | `${ForceWord}=${string}`)[];
  readonly remove?: boolean;
  readonly concurrency?: number;
  readonly parallel?: number;
  readonly retries?: number;
  readonly timeout?: string;
  readonly stageTimeout?: string;
  readonly resourceTimeout?: string;
}

/**
 * Pulumi saves a dynamic provider's code in the state. Ours only loads the package from the project's checkout, so
 * the state holds no path, credential or logic. Existing states contain this text, so `pulumi-unwind/resource/v1` must
 * always resolve.
 */
const PROVIDER = `exports.handler = () =>
  require("node:module").createRequire(process.cwd() + "/")("pulumi-unwind/resource/v1").provider;`;

/**
 * A whole environment as one resource. `pulumi up` deploys its components in order, and `pulumi destroy` runs the
 * staged teardown. Outside a Pulumi Cloud Deployment, that needs `UNWIND_DESTROY=true`.
 */
export class Environment extends pulumi.CustomResource {
  /** The environment's name. */
  declare readonly stack: pulumi.Output<string>;
  /** What the last deploy did to each component. */
  declare readonly outcomes: pulumi.Output<Record<string, string>>;

  constructor(name: string, args: EnvironmentArgs = {}, options?: pulumi.CustomResourceOptions) {
    const stack = args.stack ?? `${pulumi.getOrganization()}/${pulumi.getStack()}`.replace(/^organization\//, "");
    const inputs = { ...args, stack, outcomes: undefined, __provider: PROVIDER };
    super("pulumi-nodejs:dynamic/unwind:Environment", name, inputs, options);
  }
}
