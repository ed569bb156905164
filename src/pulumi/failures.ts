/** The one place where Pulumi's error text is read. Its own error classes come from matching text too. */
import { hostname } from "node:os";
import { UnwindError } from "../core/errors.js";
import type { Lock } from "../core/state/inspected-stack.js";
import { lockBlocker } from "../core/plan/state-checks.js";
import { nameOf } from "../core/state/state.js";
import { isAlive } from "../system/liveness.js";
import { RATE_LIMITED } from "./cloud/rate-limit.js";

/** Whether another attempt is worth it. A `transient` fault is of a kind that often passes by itself. */
export type Fault = "transient" | "permanent" | "locked" | "unknown";

export class PulumiFailure extends UnwindError {
  constructor(
    blocker: UnwindError["blocker"],
    readonly fault: Fault,
    readonly locks: readonly Lock[] = [],
    /** The resources whose operation failed. */
    readonly urns: readonly string[] = [],
    /** Each of the engine's errors, after the URN that it concerns. They aren't redacted, so they are only for matching. */
    readonly errors: readonly string[] = [],
  ) {
    super(blocker);
  }
}

interface FailurePattern {
  readonly pattern: RegExp;
  readonly code: string;
  readonly fault: Fault;
  readonly next: string;
  readonly cause?: string;
}

const RETRY = "Then run the command again: it goes on from what is left.";
const SEE_PULUMI = `Fix what Pulumi reports above. ${RETRY}`;

/** The first match wins. */
const PATTERNS: readonly FailurePattern[] = [
  {
    pattern: /SAML SSO authentication is required|\[401\] .*SAML/,
    code: "no-login",
    fault: "permanent",
    next: `Sign in to the organisation again through its single sign-on, in Pulumi Cloud's console. ${RETRY}`,
  },
  {
    pattern: RATE_LIMITED,
    code: "rate-limited",
    fault: "transient",
    next: `Wait a few minutes, or lower --concurrency. ${RETRY}`,
  },
  {
    pattern:
      /PULUMI_ACCESS_TOKEN must be set|invalid access token|logging in required|requires logging in|\[401\] Unauthorized/i,
    code: "no-login",
    fault: "permanent",
    cause: "Pulumi is not logged in to a backend",
    next: "Run `pulumi login`, or set PULUMI_ACCESS_TOKEN or PULUMI_BACKEND_URL, or `backend` in the config.",
  },
  { pattern: /no stack named .* found/, code: "missing-stack", fault: "permanent", next: "Check the stack's name." },
  {
    pattern:
      /incorrect passphrase|passphrase must be set|failed to decrypt|constructing secrets manager|decrypting secret/i,
    code: "secrets",
    fault: "permanent",
    next: "Set PULUMI_CONFIG_PASSPHRASE to this stack's passphrase, or get access to its secrets provider.",
  },
  {
    pattern: /snapshot integrity|state file contains errors/i,
    code: "state-invalid",
    fault: "permanent",
    next: "Run `pulumi state repair` on this stack, then run the command again.",
  },
  {
    pattern: /ExpiredToken|RequestExpired|token (is |has )?expired|token is not active/i,
    code: "pulumi-failed",
    fault: "transient",
    next: `Get fresh credentials. ${RETRY}`,
  },
  {
    pattern: /AccessDenied|UnauthorizedOperation|403 Forbidden|\[403\]|is forbidden|not authorized/i,
    code: "pulumi-failed",
    fault: "permanent",
    next: `Grant the right that it names. ${RETRY}`,
  },
  {
    pattern: /timed out waiting|timeout while waiting|finalizers might be preventing|uninstallation completed with/i,
    code: "resource-timed-out",
    fault: "permanent",
    next: `Find what holds the resource, or give it longer with --resource-timeout. ${RETRY}`,
  },
  {
    pattern:
      /no resource plugin|could not find (latest version for )?(provider|plugin)|error downloading (provider|plugin)/i,
    code: "pulumi-failed",
    fault: "permanent",
    next: `Install that plug-in with \`pulumi plugin install\`, or \`pulumi install\` in the project. ${RETRY}`,
  },
  {
    pattern: /NotEmpty|deletion protection|because it is protected|marked for protection/i,
    code: "pulumi-failed",
    fault: "permanent",
    next: SEE_PULUMI,
  },
  {
    pattern:
      /throttl|Rate exceeded|RequestLimitExceeded|SlowDown|Too ?Many ?Requests|DependencyViolation|ResourceInUse|connection (reset|refused)|broken pipe|\bEOF\b|i\/o timeout|TLS handshake timeout|Client\.Timeout|status ?code:? 5\d\d|\[5\d\d\]|Internal ?Server ?Error|Bad Gateway|Service ?Unavailable|Gateway Time-?out|currently unable to handle|401 Unauthorized|cluster is unreachable|\bE(CONN(REFUSED|RESET)|TIMEDOUT|NOTFOUND|AI_AGAIN|(HOST|NET)UNREACH)\b|fetch failed|no such host|no route to host|network is unreachable/i,
    code: "pulumi-failed",
    fault: "transient",
    next: `Check that the API which Pulumi names answers; --retries allows more attempts. ${RETRY}`,
  },
  {
    pattern: /\b404\b|not ?found|NoSuch|does not exist/i,
    code: "pulumi-failed",
    fault: "unknown",
    next: `If it was deleted by hand, --refresh lets Pulumi see that. ${RETRY}`,
  },
];

const LONGEST_CAUSE = 1500;

export const lockOf = (held: { username?: string; hostname?: string; pid?: number; timestamp?: string }): Lock => ({
  holder: `${held.username}@${held.hostname} (pid ${held.pid})`,
  since: held.timestamp,
  abandoned: held.hostname === hostname() && held.pid !== undefined && !isAlive(held.pid),
});

/** Makes an error of what Pulumi printed. `text` must have been redacted. */
export function parseFailure(
  object: string,
  text: string,
  urns: readonly string[] = [],
  errors: readonly string[] = [],
): PulumiFailure {
  if (/the stack is currently locked by|Another update is currently in progress/.test(text)) {
    const locks = [...text.matchAll(/created by (.*)@(\S+) \(pid (\d+)\) at (\S+)/g)].map(
      ([, username, hostname, pid, timestamp]) => lockOf({ username, hostname, pid: Number(pid), timestamp }),
    );
    const [first = { holder: "another update", abandoned: false }] = locks;
    return new PulumiFailure(lockBlocker(object, first, Date.now()), "locked", locks.length > 0 ? locks : [first]);
  }
  const said = text
    .split("\n")
    .map((line) => line.trim().replace(/^error: /, ""))
    .filter((line) => line !== "" && !line.startsWith("warning: "))
    .join("\n");
  // Names and ids are no evidence: a resource may be called `throttle-alarm`, and an id may hold a 404.
  const words = urns
    .reduce((rest, urn) => rest.replaceAll(` ${nameOf(urn)}: `, ": "), said)
    .replace(/urn:pulumi:\S+/g, "");
  const kind = PATTERNS.find(({ pattern }) => pattern.test(words));
  const cause = kind?.cause ?? (said.length > LONGEST_CAUSE ? `${said.slice(0, LONGEST_CAUSE)}…` : said);
  const { code = "pulumi-failed", fault = "unknown", next = SEE_PULUMI } = kind ?? {};
  return new PulumiFailure(
    { code, object, cause: cause || "Pulumi ended without a word", next },
    fault,
    [],
    urns,
    errors,
  );
}
