import type { CodeCatalogue } from "../../core/errors.js";

export const codes: CodeCatalogue = {
  "unknown-organization": {
    means:
      "No stack was found in an organisation that the user doesn't belong to. Pulumi Cloud answers for a stack that the token may not see as for a missing one, so nothing shows that the stacks are gone.",
    remedy: "Correct the organisation's name, or log in as one of its members. No force word applies.",
  },
  "rate-limited": {
    means: "Pulumi Cloud went on answering 429, though the request was repeated after longer and longer waits.",
    remedy: "Run the command again later, or with a lower `--concurrency`.",
  },
};
