import type { Provider } from "./provider.js";

/**
 * Within one stack, `services` go first: they are configured through an API that may run on the cluster. Then goes
 * `kubernetes`, and then all that has no phase, such as the cluster itself.
 */
export type Phase = "services" | "kubernetes";

const RANKS: Readonly<Record<Phase, number>> = { services: 10, kubernetes: 20 };

export const PHASES = Object.keys(RANKS);

/** Version 1 of the interface ordered providers by any number, so its adapter gives a rank in place of a phase. */
export interface RankedProvider extends Provider {
  readonly rank?: number;
}

/** A lower rank is destroyed earlier. Infinity for a provider without a phase. */
export const rankOf = ({ phase, rank }: RankedProvider): number => rank ?? (phase ? RANKS[phase] : Infinity);

export const packagesOf = ({ name, packages }: Provider): readonly string[] => packages ?? [name];
