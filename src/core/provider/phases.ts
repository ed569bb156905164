import type { Phase, Provider } from "./provider.js";

const RANKS: Readonly<Record<Phase, number>> = { services: 10, kubernetes: 20 };

export const PHASES = Object.keys(RANKS);

/** Version 1 of the interface ordered providers by any number, so its adapter gives a rank in place of a phase. */
export interface RankedProvider extends Provider {
  readonly rank?: number;
}

/** A lower rank is destroyed earlier. Infinity for a provider without a phase. */
export const rankOf = ({ phase, rank }: RankedProvider): number => rank ?? (phase ? RANKS[phase] : Infinity);

export const packagesOf = ({ name, packages }: Provider): readonly string[] => packages ?? [name];
