/** What the SDK's errors mean for a teardown. */
import { messageOf } from "../../../core/errors.js";
import type { Findings } from "../../../core/provider/provider.js";

interface Fault {
  readonly name?: string;
  readonly code?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

const faultOf = (error: unknown): Fault => (error instanceof Error ? error : {});

export const isNamed = (error: unknown, names: RegExp): boolean => names.test(faultOf(error).name ?? "");

/** STS's answers to bad keys, to an old token, and to a role that may not be assumed. */
export const isRejection = (error: unknown): boolean =>
  isNamed(
    error,
    /^(InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|InvalidIdentityToken|IDPRejectedClaim|AccessDenied)/,
  );

/** Nothing answered, or a gateway says that nothing is behind it. A certificate that isn't trusted is an answer. */
export function isSilence(error: unknown): boolean {
  const { code = "", name, $metadata } = faultOf(error);
  return (
    name === "TimeoutError" ||
    /^(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|ETIMEDOUT)$/.test(code) ||
    [502, 503, 504].includes($metadata?.httpStatusCode ?? 0)
  );
}

/** One line, with AWS's name for the error. */
export function reasonOf(error: unknown): string {
  const { name, code, $metadata } = faultOf(error);
  const [line = ""] = messageOf(error).split("\n");
  const status = $metadata?.httpStatusCode;
  if (!status) return line || (code ?? "no answer");
  return `${name && !/^(Error|SyntaxError|Unknown)$/.test(name) ? name : `HTTP ${status}`}: ${line}`;
}

/** For `catch`: undefined where AWS answers with one of these errors. */
export const unless =
  (names: RegExp) =>
  (error: unknown): undefined => {
    if (isNamed(error, names)) return undefined;
    throw error;
  };

/** Runs a check. One that can't be made is reported as not checked, and neither blocks nor proves. */
export async function checking<T extends Findings>(
  what: string,
  signal: AbortSignal,
  check: () => Promise<T>,
): Promise<T | Findings> {
  try {
    return await check();
  } catch (error) {
    signal.throwIfAborted();
    return { notChecked: [`${what}: ${reasonOf(error)}`] };
  }
}

/** Asking again later may well succeed. */
export const isPassing = (error: unknown): boolean =>
  isSilence(error) ||
  faultOf(error).$metadata?.httpStatusCode === 500 ||
  isNamed(error, /Throttl|RequestLimitExceeded|TooManyRequests|DependencyViolation|InUse|IncorrectState/);
