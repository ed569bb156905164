import type { ProviderContext } from "../../../core/provider/provider.js";
import { failureKindOf } from "../../../system/http/failures.js";
import { lacksCustomEndpoint } from "./endpoints.js";
import { rejectsCredentials, isUnreachable, describeAwsError } from "./errors.js";
import { openSession, type Access } from "./session.js";

/** Who STS says that we are. `no-sts`: the provider talks to an emulator or object store without STS. */
export type CallerIdentity =
  | { readonly is: "known"; readonly account: string; readonly arn: string }
  | { readonly is: "rejected" | "unanswered" | "proxy-failed" | "unknown" | "no-sts"; readonly reason: string };

export async function getCallerIdentity(access: Access, context: ProviderContext): Promise<CallerIdentity> {
  if (lacksCustomEndpoint("sts", access.settings, access.profiles)) {
    return { is: "no-sts", reason: "the provider has endpoints of its own, and none for sts" };
  }
  return context.once<CallerIdentity>(`aws caller ${JSON.stringify([access.settings, access.region])}`, async () => {
    try {
      const sts = await openSession(access, context).client("sts");
      const { Account: account, Arn: arn = "" } = await sts.getCallerIdentity({});
      return account ? { is: "known", account, arn } : { is: "unknown", reason: "STS named no account" };
    } catch (error) {
      context.signal.throwIfAborted();
      if (failureKindOf(error) === "proxy") return { is: "proxy-failed", reason: describeAwsError(error) };
      return {
        is: rejectsCredentials(error) ? "rejected" : isUnreachable(error) ? "unanswered" : "unknown",
        reason: describeAwsError(error),
      };
    }
  });
}
