/**
 * CloudFormation answers `ValidationError` both for a stack that doesn't exist and for one that it refuses to delete.
 * The provider takes either for success, so Pulumi would forget a live stack without a word.
 */
import type { Stack } from "@aws-sdk/client-cloudformation";
import type { ProviderStep } from "../../core/provider/provider.js";
import type { Resource } from "../../core/state/state.js";
import { protectionMatters } from "../shared/deletion-protection.js";
import { hasErrorName, runCheck } from "./access/errors.js";
import { openSession, type Session } from "./access/session.js";
import type { RegionResources } from "./regions.js";

/** The id of each is the stack's ARN. */
export const CLOUDFORMATION_STACK = /^aws:(cloudformation\/stack|serverlessrepository\/cloudFormationStack):/;

export const isCloudFormationStack = ({ type }: Resource): boolean => CLOUDFORMATION_STACK.test(type);

/** Undefined if it is deleted. */
export async function findStack(session: Session, StackName: string): Promise<Stack | undefined> {
  const cloudFormation = await session.client("cloudformation");
  try {
    const { Stacks = [] } = await cloudFormation.describeStacks({ StackName });
    return Stacks.find(({ StackStatus }) => StackStatus !== "DELETE_COMPLETE");
  } catch (error) {
    if (hasErrorName(error, /^ValidationError$/) && /does not exist/.test(String(error))) return undefined;
    throw error;
  }
}

/** Catches the refusals that preflight can't see, such as a service role that is gone. */
export function verifyStacksSteps({ resources, access }: RegionResources): ProviderStep[] {
  const ids = resources
    .filter((it) => isCloudFormationStack(it) && protectionMatters(it))
    .flatMap(({ id }) => id ?? []);
  if (!access || ids.length === 0) return [];
  const step: ProviderStep = {
    kind: "verify",
    title: `check that the CloudFormation stacks in ${access.region} are gone`,
    async run(context) {
      const session = openSession(access, context);
      for (const id of ids) {
        const findings = await runCheck(`Whether CloudFormation stack ${id} is gone`, context.signal, async () => {
          const live = await findStack(session, id);
          // The provider does report a delete that began and failed, and the entry then stays in the state.
          if (!live || live.StackStatus?.startsWith("DELETE_")) return {};
          const status = live.EnableTerminationProtection ? "termination protection is on" : live.StackStatus;
          const reason = `it still exists (${status}). If it has left the state, CloudFormation refused the delete: \`aws cloudformation delete-stack\` says why`;
          return { leaks: [{ object: `CloudFormation stack ${id}`, reason }] };
        });
        context.report(findings);
      }
    },
  };
  return [step];
}
