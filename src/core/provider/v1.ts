/** Version 1 of the provider interface, which `pulumi-unwind` exports, and its adapter to the current one. */
import type { Resource, State } from "../state/state.js";
import type { RankedProvider } from "./phases.js";
import type {
  CloudVolume,
  DestroyContext,
  Endpoint,
  Facts,
  Findings,
  ProviderContext,
  ProviderStep,
  StackView,
  StepContext,
} from "./provider.js";

/** @deprecated Use `Provider` from `pulumi-unwind/provider`, whose comments explain these fields too. */
export interface ProviderV1 {
  readonly apiVersion?: undefined;
  /** The one Pulumi package that it knows. */
  readonly name: string;
  /** Lower numbers are destroyed first. The phase `services` is 10, and `kubernetes` is 20. */
  readonly pass?: number;
  sees?(state: State): boolean;
  inspect(stack: StackView, context: ContextV1): Promise<FactsV1>;
  prepare?(stack: StackView, outlook: OutlookV1, context: ContextV1): Promise<PreparationV1>;
  survey?(stack: StackView, context: ContextV1): Promise<Findings>;
  findHost?(endpoint: EndpointV1, stack: StackView, context: ContextV1): Promise<HostEvidenceV1 | undefined>;
  withDeleteTimeout?(resource: Resource, seconds: number): Resource;
}

interface ContextV1 extends Omit<ProviderContext, "finalizerGraceMs" | "deleteTimeoutMs"> {
  saw(volume: CloudVolume): void;
  seen(id: string): { readonly retained: boolean } | undefined;
  readonly finalizerGrace: number;
  readonly patience: number;
}

interface EndpointV1 extends Omit<Endpoint, "unrecognized" | "hostHints"> {
  readonly stranger?: boolean;
  readonly clues?: Endpoint["hostHints"];
}

/** @deprecated Use `Facts` from `pulumi-unwind/provider`. */
export interface FactsV1 extends Omit<Facts, "uses"> {
  readonly uses?: readonly EndpointV1[];
}

interface HostEvidenceV1 {
  readonly verdict: "gone" | "exists" | "unknown";
  readonly evidence: string;
}

interface OutlookV1 extends Pick<DestroyContext, "ends" | "forgotten" | "fullOnly"> {
  readonly others: DestroyContext["otherStacks"];
  readonly lowerPassFollows: boolean;
}

interface PreparationV1 extends Findings {
  readonly doomed?: readonly string[];
  readonly steps?: readonly ProviderStepV1[];
}

/** @deprecated Use `ProviderStep` from `pulumi-unwind/provider`. */
export interface ProviderStepV1 extends Pick<ProviderStep, "kind" | "title" | "details" | "drops"> {
  readonly first?: readonly string[];
  readonly guards?: readonly string[];
  readonly wide?: boolean;
  run(context: ContextV1 & Pick<StepContext, "waiting" | "report" | "drop">): Promise<void>;
}

/** `volumes` is the run's own collection, which `saw` and `seen` write and read. */
export function adaptV1(old: ProviderV1, volumes: Map<string, CloudVolume>): RankedProvider {
  const contextOf = <T extends ProviderContext>(context: T): T & ContextV1 => ({
    ...context,
    saw: (volume) => void volumes.set(volume.id, volume),
    seen: (id) => volumes.get(id),
    finalizerGrace: context.finalizerGraceMs,
    patience: context.deleteTimeoutMs,
  });
  const stepOf = (step: ProviderStepV1): ProviderStep => ({
    kind: step.kind,
    title: step.title,
    details: step.details,
    drops: step.drops,
    destroyFirst: step.first,
    runsBefore: step.guards,
    clusterWide: step.wide,
    run: (context) => step.run(contextOf(context)),
  });
  return {
    apiVersion: 2,
    name: old.name,
    rank: old.pass,
    appliesTo: old.sees?.bind(old),
    withDeleteTimeout: old.withDeleteTimeout?.bind(old),
    selectRelated: () => (resource) => resource,
    survey: async (stack, context) => (await old.survey?.(stack, contextOf(context))) ?? {},
    async inspect(stack, context) {
      const facts = await old.inspect(stack, contextOf(context));
      return { ...facts, uses: facts.uses?.map((it) => ({ ...it, unrecognized: it.stranger, hostHints: it.clues })) };
    },
    async prepare(stack, destroy, context) {
      const outlook = { ...destroy, others: destroy.otherStacks, lowerPassFollows: destroy.earlierPhaseFollows };
      const plan = await old.prepare?.(stack, outlook, contextOf(context));
      return { ...plan, deletedWithContainer: plan?.doomed, steps: plan?.steps?.map(stepOf) };
    },
    async findHost(endpoint, stack, context) {
      const asked = { ...endpoint, stranger: endpoint.unrecognized, clues: endpoint.hostHints };
      const found = await old.findHost?.(asked, stack, contextOf(context));
      return found && { status: found.verdict, evidence: found.evidence };
    },
  };
}
