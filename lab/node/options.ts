import type { Toolchain } from "../install/toolchain.js";
import type { ApiServerIdentity } from "../servers/kubernetes.js";

export interface NodeOptions {
  readonly toolchain: Toolchain;
  readonly dir: string;
  readonly identity: ApiServerIdentity;
  readonly name?: string;
  /** Whether this node runs the pods and claims of a namespace. For when several nodes share a cluster. */
  readonly serves?: (namespace: string) => boolean;
}
