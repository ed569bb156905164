/** What a failed request shows about the server. This is the only place that defines "unreachable". */
import { messageOf, type Blocker } from "../../core/errors.js";

/**
 * - `unreachable`: nothing answers at the server's address.
 * - `proxy`: the proxy is stopped, can't be found or refuses us. That shows nothing about the server.
 * - `server-certificate`: something answers, with a certificate that Pulumi would reject too.
 * - `client-certificate`: the server rejects our certificate, or we have none that can be used.
 * - `wrong-protocol`: something answers, but not in TLS or HTTP.
 * - `inconclusive`: our client failed where Pulumi's may not.
 */
export type FailureKind =
  "unreachable" | "proxy" | "server-certificate" | "client-certificate" | "wrong-protocol" | "inconclusive";

/** A failure whose kind its code alone doesn't show. */
export class ConnectionError extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const NO_ANSWER = /^(ECONN(REFUSED|RESET)|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|E(HOST|NET)(UNREACH|DOWN))$/;
const CLIENT_CERTIFICATE = /ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|ACCESS_DENIED)$|^ERR_OSSL_(PEM|X509)_/;
const WRONG_PROTOCOL = /^(ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG)|HPE_INVALID_CONSTANT)$/;
const EXPIRED_OR_MISNAMED = /^(CERT_HAS_EXPIRED|CERT_NOT_YET_VALID|ERR_TLS_CERT_ALTNAME_INVALID)$/;
const UNKNOWN_AUTHORITY = /SELF_SIGNED_CERT|^UNABLE_TO_(GET_ISSUER_CERT|VERIFY_LEAF_SIGNATURE)|^CERT_SIGNATURE_FAILURE/;

const codeOf = (error: unknown): string => String((error as { code?: string | number } | undefined)?.code ?? "");
const causeCodeOf = (error: unknown): string => codeOf(error instanceof ConnectionError ? error.cause : error);

export function failureKindOf(error: unknown): FailureKind {
  if (error instanceof ConnectionError) return error.kind;
  const code = codeOf(error);
  if (NO_ANSWER.test(code)) return "unreachable";
  if (EXPIRED_OR_MISNAMED.test(code) || UNKNOWN_AUTHORITY.test(code)) return "server-certificate";
  if (CLIENT_CERTIFICATE.test(code)) return "client-certificate";
  return WRONG_PROTOCOL.test(code) ? "wrong-protocol" : "inconclusive";
}

export const hasUnknownAuthority = (error: unknown): boolean => UNKNOWN_AUTHORITY.test(codeOf(error));

/** With these statuses, a gateway or proxy says that nothing answers behind it. They count as unreachable. */
export const isGatewayStatus = (status: number | undefined): boolean => [502, 503, 504].includes(status ?? 0);

/** The connection was open, and was closed under the request. */
export const isDroppedConnection = (error: unknown): boolean => /^(ECONNRESET|EPIPE)$/.test(causeCodeOf(error));

/** It came at once and often passes in a moment, as when a server restarts. A time-out is not worth repeating. */
export const isWorthRetrying = (error: unknown): boolean =>
  isDroppedConnection(error) || /^(ECONNREFUSED|EAI_AGAIN)$/.test(causeCodeOf(error));

/** One line. Node leaves the message empty when it has tried several addresses. */
export const describeFailure = (error: unknown): string =>
  messageOf(error).split("\n")[0] || codeOf(error) || "no answer";

/** The proxy is named without its credentials. */
export const proxyFailure = (proxy: URL, what: string, cause?: unknown): ConnectionError =>
  new ConnectionError("proxy", `the proxy ${proxy.protocol}//${proxy.host} ${what}`, { cause });

/** For a failure of the kind `proxy`. No force word lifts it, since the server may well be alive. */
export const proxyRefusal = (cause: string): Omit<Blocker, "object"> => ({
  code: "proxy-failed",
  cause,
  next: "Start the proxy or correct its address and login, or name this host in NO_PROXY; then run the command again.",
});
