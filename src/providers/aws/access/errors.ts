/** What the SDK's errors mean for a teardown. */
import type { Findings } from "../../../core/provider/provider.js";
import { describeFailure, failureKindOf, isGatewayStatus } from "../../../system/http/failures.js";

interface SdkError {
  readonly name?: string;
  readonly $metadata?: { readonly httpStatusCode?: number };
}

const asSdkError = (error: unknown): SdkError => (error instanceof Error ? error : {});

export const hasErrorName = (error: unknown, names: RegExp): boolean => names.test(asSdkError(error).name ?? "");

/** The HTTP status of AWS's answer, if there was one. */
export const statusOf = (error: unknown): number | undefined => asSdkError(error).$metadata?.httpStatusCode;

/** STS's answers to bad keys, to an old token, and to a role that may not be assumed. */
export const rejectsCredentials = (error: unknown): boolean =>
  hasErrorName(
    error,
    /^(InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|InvalidIdentityToken|IDPRejectedClaim|AccessDenied)/,
  );

/** Nothing answered, or a gateway says that nothing is behind it. A certificate that isn't trusted is an answer. */
export const isUnreachable = (error: unknown): boolean =>
  failureKindOf(error) === "unreachable" || isGatewayStatus(statusOf(error));

/** One line, with AWS's name for the error. */
export function describeAwsError(error: unknown): string {
  const { name, $metadata } = asSdkError(error);
  const line = describeFailure(error);
  const status = $metadata?.httpStatusCode;
  if (!status) return line;
  return `${name && !/^(Error|SyntaxError|Unknown)$/.test(name) ? name : `HTTP ${status}`}: ${line}`;
}

/** For `catch`: undefined where AWS answers with one of these errors. */
export const ignoreErrors =
  (names: RegExp) =>
  (error: unknown): undefined => {
    if (hasErrorName(error, names)) return undefined;
    throw error;
  };

/** Runs a check. One that can't be made is reported as not checked, and neither blocks nor proves. */
export async function runCheck<T extends Findings>(
  what: string,
  signal: AbortSignal,
  check: () => Promise<T>,
): Promise<T | Findings> {
  try {
    return await check();
  } catch (error) {
    signal.throwIfAborted();
    return { notChecked: [`${what}: ${describeAwsError(error)}`] };
  }
}

/** Asking again later may well succeed. */
export const isTransient = (error: unknown): boolean =>
  isUnreachable(error) ||
  failureKindOf(error) === "proxy" ||
  statusOf(error) === 500 ||
  hasErrorName(error, /Throttl|RequestLimitExceeded|TooManyRequests|DependencyViolation|InUse|IncorrectState/);
