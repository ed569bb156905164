import type { ProviderContext } from "../../../core/provider/provider.js";
import { failureKindOf } from "../../../system/http/failures.js";
import { isMissingFromStandIn } from "./endpoints.js";
import { isRejection, isSilence, reasonOf } from "./faults.js";
import { openSession, type Access } from "./session.js";

/** Who STS says that we are. `stand-in`: the provider talks to something that has no STS. */
export type Caller =
  | { readonly is: "known"; readonly account: string; readonly arn: string }
  | { readonly is: "rejected" | "unanswered" | "proxy-failed" | "unknown" | "stand-in"; readonly reason: string };

export async function askCaller(access: Access, context: ProviderContext): Promise<Caller> {
  if (isMissingFromStandIn("sts", access.settings, access.profiles)) {
    return { is: "stand-in", reason: "the provider has endpoints of its own, and none for sts" };
  }
  return context.once<Caller>(`aws caller ${JSON.stringify([access.settings, access.region])}`, async () => {
    try {
      const sts = await openSession(access, context).client("sts");
      const { Account: account, Arn: arn = "" } = await sts.getCallerIdentity({});
      return account ? { is: "known", account, arn } : { is: "unknown", reason: "STS named no account" };
    } catch (error) {
      context.signal.throwIfAborted();
      if (failureKindOf(error) === "proxy") return { is: "proxy-failed", reason: reasonOf(error) };
      return {
        is: isRejection(error) ? "rejected" : isSilence(error) ? "unanswered" : "unknown",
        reason: reasonOf(error),
      };
    }
  });
}
