/** The protocol of che-tenant-maintainer's `cleanWorkspaces`, as data for the parser, the help text and OpenAPI. */
export const ROUTE = "/cleanWorkspaces";
export const MAX_TIMEOUT_SECONDS = 86_400;

export const PARAMETERS = {
  "delete-all-workspaces": {
    type: "boolean",
    default: false,
    description: "Stop and delete every workspace, then remove its files. Otherwise only orphan folders go.",
  },
  "dry-run": {
    type: "boolean",
    default: false,
    description: "Delete nothing, and say what would go. With delete-all-workspaces, running ones are still stopped.",
  },
  keep: { type: "string", default: "", description: "Globs of entries to spare, separated by |." },
  "command-timeout": { type: "integer", default: 600, description: "Seconds for the whole cleaning." },
  "debug-logs": { type: "boolean", default: false, description: "Has no effect." },
} as const;

export const HEADERS = {
  "X-Request-Id": "The caller's id for this request, which goes into the audit line.",
  "X-Identity-Id": "The user's id, which is the token's subject.",
  "X-User-Namespace": "The Kubernetes namespace of the user's workspaces.",
} as const;

export const STATUSES = {
  200: "It is done. For a user who has nothing, warnings says that nothing was found.",
  400: "A header or parameter is missing, unknown or unclear.",
  401: "The token is missing or not valid.",
  403: "The identity or the namespace is not the token's.",
  409: "A workspace is not stopped or is in phase Error, or another cleaning has the namespace.",
  413: "The body is too large.",
  415: "The body is not application/json.",
  429: "The queue is full, for this user or for all, or the request's turn didn't come in time.",
  500: "The volume could not be swept.",
  502: "Che or Kubernetes failed, or gave a list that can't be trusted.",
  503: "The realm's keys can't be fetched, or the service is stopping.",
  504: "command-timeout ran out.",
} as const;

const rows = (entries: [string, string][]): string[] => entries.map(([name, text]) => `  ${name.padEnd(24)}${text}`);

export const HELP = [
  "Removes a user's Che workspaces, or the folders that belong to none.",
  "",
  `  GET  ${ROUTE}?delete-all-workspaces=true&dry-run=true`,
  `  POST ${ROUTE}, with the same parameters as a JSON object and no query`,
  "",
  "Headers",
  ...rows([["Authorization", "Bearer, and the user's or an administrator's token."], ...Object.entries(HEADERS)]),
  "",
  "Parameters",
  ...rows(
    Object.entries(PARAMETERS).map(([name, it]) => [name, `${it.description} Default: ${JSON.stringify(it.default)}.`]),
  ),
  "",
  "The reply is {code, message, details}, where code is 0 on success and 1 on failure. See /openapi.json.",
  "",
].join("\n");
