import type { CodeCatalogue } from "../core/errors.js";

export const codes: CodeCatalogue = {
  "request-invalid": {
    means:
      "A header is missing, or a parameter is unknown, repeated, unclear or in the wrong place. Nothing was changed.",
    remedy: "`GET /cleanWorkspaces/help` lists what the service takes.",
  },
  "token-invalid": {
    means: "The bearer token is missing or expired, or its signature, issuer or audience is not the expected one.",
    remedy:
      "Get an access token from the service's `--issuer`, through a client that [adds its `--audience`](service.md#tokens).",
  },
  "token-forbidden": {
    means: "The token is valid, but its subject is not `X-Identity-Id`, and it lacks the service's `--admin-role`.",
    remedy: "Use the user's own token, or one with that role.",
  },
  "keys-unavailable": {
    means: "The service could not fetch the realm's keys, so it can verify no token.",
    remedy: "Check that it can reach `--issuer`, or give `--jwks-url`.",
  },
  "service-busy": {
    means: "The user has 8 requests open, `--max-queued` requests wait, or the request's turn didn't come in time.",
    remedy: "Try again after `Retry-After`, or add replicas.",
  },
  "service-listen": {
    means: "The service could not listen on its address.",
    remedy: "Choose another `--port` or `--host`.",
  },
};
