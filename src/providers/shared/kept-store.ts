import type { KeptStore } from "../../core/provider/provider.js";

/** People who keep a store usually mean to keep what is in it, so the plan says what a destroy takes out of it. */
export const keptStoreWarning = (what: string, { name, flag }: KeptStore): string =>
  `${what} will be deleted from ${name}, which stays. ${flag} leaves the data as it is.`;
