/** What the SDK's errors mean for a teardown. */
import type { Findings } from "../../../core/provider/provider.js";
import { describeFailure, failureKindOf, isGatewayStatus } from "../../../system/http/failures.js";

interface Fault {
  readonly name?: string;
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
export const isSilence = (error: unknown): boolean =>
  failureKindOf(error) === "unreachable" || isGatewayStatus(faultOf(error).$metadata?.httpStatusCode);

/** One line, with AWS's name for the error. */
export function reasonOf(error: unknown): string {
  const { name, $metadata } = faultOf(error);
  const line = describeFailure(error);
  const status = $metadata?.httpStatusCode;
  if (!status) return line;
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
  failureKindOf(error) === "proxy" ||
  faultOf(error).$metadata?.httpStatusCode === 500 ||
  isNamed(error, /Throttl|RequestLimitExceeded|TooManyRequests|DependencyViolation|InUse|IncorrectState/);
