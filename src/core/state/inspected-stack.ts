import type { ComponentConfig } from "../config.js";
import type { StackName } from "./stack-names.js";
import type { Endpoint, ExposedAddress, Facts, Findings, Provider } from "../provider/provider.js";
import { isEmpty, type State } from "./state.js";

/** Who holds a stack. */
export interface Lock {
  readonly holder: string;
  readonly since?: string;
  /** Its process ran on this machine, and is dead. */
  readonly abandoned: boolean;
}

/** The newest entry of a stack's history. */
export interface HistoryEntry {
  readonly kind: string;
  readonly result: string;
  readonly message: string;
  readonly startTime: string;
  readonly endTime?: string;
}

/** One stack of an environment, and all that inspection learnt of it. A component has one, unless its name is a glob. */
export interface InspectedStack {
  /** The component's name; `component[stack]` where a glob matched. */
  readonly id: string;
  readonly component: string;
  readonly config: ComponentConfig;
  readonly name: StackName;
  readonly backend: string;
  /** Undefined where there is no such stack. */
  readonly state: State | undefined;
  readonly locks: readonly Lock[];
  readonly facts: readonly { readonly provider: Provider; readonly facts: Facts }[];
  /** The local ports of the tunnels that the config gives it: its own and its environment's. */
  readonly tunnelPorts: readonly number[];
  /** Absent where no stack of the environment uses a service. */
  readonly exposes?: readonly ExposedAddress[];
  /** What came up while reading it. */
  readonly findings: Findings;
  /** Its state couldn't be read, so it may hold anything. */
  readonly unreadable: boolean;
}

export const isLive = (stack: InspectedStack): boolean => stack.unreadable || !isEmpty(stack.state);

export const endpointsOf = (stack: InspectedStack): Endpoint[] => stack.facts.flatMap(({ facts }) => facts.uses ?? []);

export const servedBy = (stack: InspectedStack): { url: string; ends: boolean }[] =>
  stack.facts.flatMap(({ facts }) => facts.serves ?? []);

/** The clusters and services that don't answer. A cloud's own API has no host, so its entries are never forgotten. */
export const deadEndpointsOf = (stack: InspectedStack): Endpoint[] =>
  endpointsOf(stack).filter(({ status, kind }) => status === "dead" && kind !== "cloud");
