/** What a hook that is a function is told. */
export interface HookContext {
	/** The name given as `stack`. */
	readonly environment: string;
	/** Absent for an environment's hooks. */
	readonly component?: string;
	/** `organization/project/stack`; absent for an environment's hooks. */
	readonly stack?: string;
	readonly signal: AbortSignal;
	/** For `onFailure` and `finally`: the component's outcome, or the run's result in an environment's hook. */
	readonly outcome?: string;
	/** For `onFailure` and `finally`: a JSON file with the report so far. */
	readonly reportPath?: string;
}
/** A shell command, run in the config's folder, or a function. */
export type Hook = string | ((context: HookContext) => unknown);
type HookName = "beforeDeploy" | "afterDeploy" | "beforeDestroy" | "afterDestroy" | "onFailure" | "finally";
type Hooks = {
	readonly [name in HookName]?: Hook | readonly Hook[];
};
interface TunnelConfig {
	/** A shell command, run in the config's folder. */
	readonly run: string;
	/** The tunnel is ready when this port accepts on loopback. */
	readonly port: number;
	/** How long it may take to become ready; `30s` by default. */
	readonly timeout?: string;
}
interface AccessConfig {
	/** A Pulumi backend URL, in place of the user's login. */
	readonly backend?: string;
	/** A dotenv file, laid over the process's variables. */
	readonly envFile?: string;
	/** Variables, laid over those of `envFile`. */
	readonly env?: Readonly<Record<string, string>>;
	readonly connect?: TunnelConfig | readonly TunnelConfig[];
}
/** One Pulumi project. It has exactly one of `dir`, `project` and `program`. */
export interface ComponentConfig extends AccessConfig {
	/** The folder of a Pulumi project in any language. */
	readonly dir?: string;
	/** A project's name. Known by its state alone, it can be destroyed but not deployed. */
	readonly project?: string;
	/** An inline Pulumi program, whose project is named after the component. */
	readonly program?: () => Promise<Record<string, unknown> | void>;
	/** Its stack's name, `{stack}` by default. May hold `*` and `?`. */
	readonly stack?: string;
	readonly dependsOn?: string | readonly string[];
	/** The component whose destroy ends this one's API and data. Implies `dependsOn`. */
	readonly hostedBy?: string;
	/** The component that holds its data, where the host doesn't, or `external`. Implies `dependsOn`. */
	readonly dataIn?: string;
	/** Switches off the edges to these components that state would add. */
	readonly independentOf?: string | readonly string[];
	/** Destroyed only when `only` names it. */
	readonly keep?: boolean;
	/** For all its steps together, such as `40m`. */
	readonly timeout?: string;
	readonly hooks?: Hooks;
}
export interface EnvironmentConfig extends AccessConfig {
	/** It expires when its newest `up` is older than this, such as `3d`. */
	readonly ttl?: string;
	/** A missing stack is a blocker, unless the option `requireExisting` is false. */
	readonly requireExisting?: boolean;
	/** A destroy needs the force word `environment`. */
	readonly protect?: boolean;
	/** Stack names that differ in this environment, by component. */
	readonly stacks?: Readonly<Record<string, string>>;
	readonly hooks?: Hooks;
}
/** The contents of `unwind.yaml`. */
export interface Config {
	/** The format's version. */
	readonly version?: 1;
	/** What relative paths start from: the file's folder, or else the working folder. */
	readonly baseDir?: string;
	/** Modules whose default export is a provider: paths from `baseDir`, or package names. Loading one runs its code. */
	readonly plugins?: string | readonly string[];
	readonly components: Readonly<Record<string, ComponentConfig>>;
	/** By name or glob. */
	readonly environments?: Readonly<Record<string, EnvironmentConfig>>;
}
declare const FORCE_WORDS: readonly [
	"environment",
	"protected",
	"locks",
	"pending",
	"unreachable",
	"finalizers",
	"data",
	"leftovers",
	"foreign"
];
export type ForceWord = (typeof FORCE_WORDS)[number];
/** Something that stops a teardown. */
export interface Blocker {
	/** Stable, and listed in docs/troubleshooting.md. */
	readonly code: string;
	/** What it concerns: a stack, an endpoint, a resource. */
	readonly object: string;
	readonly cause: string;
	/** What to do about it. */
	readonly next: string;
	/** The word that accepts this risk, if one does. */
	readonly force?: ForceWord;
}
/** The one family of errors: a code, a cause and the next step. */
export declare class UnwindError extends Error {
	readonly blocker: Blocker;
	readonly name = "UnwindError";
	readonly code: string;
	readonly next: string;
	constructor(blocker: Blocker);
}
interface ChangeCounts {
	readonly create: number;
	readonly update: number;
	readonly replace: number;
	readonly delete: number;
}
type Properties = Readonly<Record<string, unknown>>;
interface Resource {
	readonly urn: string;
	readonly type: string;
	readonly id?: string;
	/** False for component resources, which stand for nothing outside the state. */
	readonly custom?: boolean;
	/** Only read, so never deleted. */
	readonly external?: boolean;
	/** An old copy, left by a replacement that was cut short. Its URN repeats. */
	readonly delete?: boolean;
	readonly protect?: boolean;
	readonly retainOnDelete?: boolean;
	readonly parent?: string;
	/** `URN::ID` of the provider resource. */
	readonly provider?: string;
	readonly dependencies?: readonly string[];
	readonly propertyDependencies?: Readonly<Record<string, readonly string[] | null>>;
	readonly deletedWith?: string;
	readonly replaceWith?: readonly string[];
	readonly viewOf?: string;
	readonly resourceHooks?: Readonly<Record<string, readonly string[]>>;
	readonly customTimeouts?: {
		readonly create?: number;
		readonly update?: number;
		readonly delete?: number;
	};
	/** When Pulumi created it, and when it last changed it, as ISO 8601. */
	readonly created?: string;
	readonly modified?: string;
	readonly inputs?: Properties;
	readonly outputs?: Properties;
}
interface State {
	readonly manifest?: {
		readonly time?: string;
	};
	readonly secrets_providers?: {
		readonly type: string;
		readonly state?: Properties;
	};
	readonly resources?: readonly Resource[];
	readonly pending_operations?: readonly {
		readonly type: string;
		readonly resource: Resource;
	}[];
}
type Phase = "services" | "kubernetes";
interface Provider {
	/** The version of this interface. */
	readonly apiVersion: 2;
	/** Shown in messages. A provider with the name of a built-in one replaces it. */
	readonly name: string;
	/** The Pulumi packages that it knows; by default, the one called `name`. It sees each stack that uses any of them. */
	readonly packages?: readonly string[];
	/** When its resources are destroyed within one stack. Without a phase, they go with the rest, last. */
	readonly phase?: Phase;
	/** Whether it should also see this stack, which uses none of its packages. */
	appliesTo?(state: State): boolean;
	/** Changes nothing. Also called for stacks that stay, and again to see whether an endpoint still answers. */
	inspect(stack: StackView, context: ProviderContext): Promise<Facts>;
	/** Changes nothing. Called for each stack that goes, once it is known what goes with it. */
	prepare?(stack: StackView, destroy: DestroyContext, context: ProviderContext): Promise<ProviderPlan>;
	/**
	 * The closing check: asks the live API whether these entries of its packages exist. They have left the state, deleted
	 * or retained; `stack` is still the stack as it was inspected. An entry without an observation counts as not checked.
	 * Retained entries are also asked about in preflight, and again at the end of the run.
	 */
	observe?(stack: StackView, resources: readonly Resource[], context: ProviderContext): Promise<Observation[]>;
	/** Changes nothing. Where this stack's workloads can be reached. Called only if some stack uses a service. */
	exposes?(stack: StackView, context: ProviderContext): Promise<readonly ExposedAddress[]>;
	/** What `unwind status` adds for a live stack, such as leftovers. Changes nothing. */
	survey?(stack: StackView, context: ProviderContext): Promise<Findings>;
	/** Asks a cloud about the host of another provider's dead endpoint. Undefined where it has no hint to follow. */
	findHost?(endpoint: Endpoint, stack: StackView, context: ProviderContext): Promise<HostEvidence | undefined>;
	/**
	 * A backend may hold gigabytes of stacks that the config doesn't list, so the core keeps only what providers ask for.
	 * The function returned is given each of their entries, secrets sealed, and returns as little of it as `prepare` needs
	 * to see in `otherStacks`, or undefined. Provider resources and stack references are always kept.
	 */
	selectRelated?(stack: StackView): (resource: Resource) => Resource | undefined;
	/** Whether its steps look for this cloud volume once the cluster that made it is gone. */
	sweepsVolume?(id: string): boolean;
	/** For a resource that ignores the engine's time-out: the entry with its own time-out set. Secrets in it are sealed. */
	withDeleteTimeout?(resource: Resource, seconds: number): Resource;
}
interface StackView {
	readonly component: string;
	/** `organization/project/stack`. */
	readonly name: string;
	readonly state: State;
	/** The variables and the working folder that Pulumi's providers get for this stack. */
	readonly env: Readonly<Record<string, string | undefined>>;
	readonly dir: string;
	/** Its settings may open an ESC environment, which can give Pulumi credentials and variables that `env` lacks. */
	readonly usesEsc: boolean;
}
interface ProviderContext {
	/** Aborts on cancellation and at the run's deadlines. Its reason is the error to throw. */
	readonly signal: AbortSignal;
	/** Whether this risk was accepted for this component. */
	forced(word: ForceWord): boolean;
	/** Computes a value once per key and run, so that stacks with the same variables share clients and probes. */
	once<T>(key: string, compute: () => Promise<T>): Promise<T>;
	/** Like `once`, but also shared with components that have other variables. */
	readonly onceForAll?: ProviderContext["once"];
	/** Keeps a credential out of every event and report. */
	readonly conceal: (secret: string) => void;
	/** How long controllers get before `--force finalizers` strips their finalizers. */
	readonly finalizerGraceMs: number;
	/** How long one wait for a deletion may take: `--resource-timeout`, or ten minutes. */
	readonly deleteTimeoutMs: number;
}
interface RemainingResource {
	readonly object: string;
	readonly reason: string;
}
interface CloudVolume {
	/** The cloud's id for it. */
	readonly id: string;
	/** It is meant to outlive the cluster. */
	readonly retained: boolean;
}
interface Findings {
	/** Return them even when forced: the core moves those whose force word was given to `forced`. */
	readonly blockers?: readonly Blocker[];
	readonly warnings?: readonly string[];
	/** Checks that couldn't be made faithfully. They neither block nor prove. */
	readonly notChecked?: readonly string[];
	/** Kept on purpose. */
	readonly retained?: readonly RemainingResource[];
	/** Should be gone, and may go on billing. A destroy that reports one exits 1. */
	readonly leaks?: readonly RemainingResource[];
	/** Meant to be retained, but deleted with something else. Announce a state entry in `deletedWithContainer` instead. */
	readonly lost?: readonly RemainingResource[];
	/** What was done only because a risk was accepted. */
	readonly forced?: readonly {
		readonly word: ForceWord;
		readonly what: string;
	}[];
	/** What was done that a plain destroy wouldn't have done. */
	readonly notes?: readonly string[];
	/** The core collects these for the whole run, and hands them to later steps as `StepContext.volumes`. */
	readonly volumes?: readonly CloudVolume[];
}
interface Endpoint {
	/** Without credentials. The core compares it with the addresses that other stacks serve. */
	readonly url: string;
	/** For a service with several servers: the others. It is dead only if all of them are. */
	readonly otherUrls?: readonly string[];
	/** Shown beside it in the plan, such as an account and region. */
	readonly detail?: string;
	/** URNs of the provider resources that talk to it. */
	readonly providers: readonly string[];
	/**
	 * - `dead`: nothing answers, or a gateway says that nothing is behind it.
	 * - `refused`: it answers, but rejects us or is not the one in the state. A blocker must say which.
	 * - `unchecked`: it couldn't be probed faithfully.
	 */
	readonly status: "alive" | "dead" | "refused" | "unchecked";
	/** Something answers there, but isn't shown to be this API: a gateway's own page, redirect or certificate. */
	readonly unrecognized?: boolean;
	/** Why it isn't alive. */
	readonly reason?: string;
	/**
	 * - `cluster`: its objects own things outside it. Only a stack that serves its URL is its host.
	 * - `service`: it holds nothing but data, which goes with the component that `hostedBy` or `dataIn` names.
	 * - `cloud`: nothing hosts it.
	 */
	readonly kind: "cluster" | "service" | "cloud";
	/** For a service: `hostedBy` may have been written for another one, so it counts only if that host exposes `url`. */
	readonly hostMustExpose?: boolean;
	/** For `findHost`: names from its settings, and the command and variables that fetch its credentials. */
	readonly hostHints?: {
		readonly names?: readonly string[];
		readonly args?: readonly string[];
		readonly env?: Readonly<Record<string, string>>;
	};
}
interface ExposedAddress {
	/** A DNS name or an IP address. */
	readonly host: string;
	/** By default, any. */
	readonly ports?: readonly number[];
	/** A prefix, where only some paths lead there. */
	readonly path?: string;
	/** What exposes it, such as `Service db/postgres`. */
	readonly object: string;
}
interface KeptStore {
	readonly name: string;
	/** The flag that would leave the stack's resources in it, such as `--preserve keycloak`. */
	readonly flag: string;
}
interface Facts extends Findings {
	readonly uses?: readonly Endpoint[];
	/** Addresses of APIs that this stack's resources provide. `ends` is false where a destroy would leave one running. */
	readonly serves?: readonly {
		readonly url: string;
		readonly ends: boolean;
	}[];
	/** Containers that this stack owns, each as a printable key such as `namespace shop at example.com`. */
	readonly owns?: readonly string[];
	/** Containers that this stack has objects in. It is destroyed before a stack that `owns` the same key. */
	readonly inhabits?: readonly string[];
	/** Storage that outlives this stack, such as a `Retain` volume. No service hosted here then counts as gone with it. */
	readonly keepsData?: readonly string[];
	/** Fresh settings for provider resources, by URN. The core saves them to the state, as secrets, before a destroy. */
	readonly settings?: Readonly<Record<string, Properties>>;
}
interface HostEvidence {
	readonly status: "gone" | "exists" | "unknown";
	/** Who was asked about what, and the answer. */
	readonly evidence: string;
}
interface DestroyContext {
	/** Every other live stack, and when it goes. One that the config doesn't list has only what `selectRelated` kept. */
	readonly otherStacks: readonly {
		readonly name: string;
		readonly state: State;
		readonly goes: "earlier" | "alongside" | "later" | "never";
	}[];
	/** The URLs of the backends that hold this environment's stacks, without passwords. */
	readonly backends: readonly string[];
	/** Whether a state proves that the server at this address is destroyed in this run. */
	ends(url: string): boolean;
	/** What holds the data of the service at this address, if that stays. */
	keptStore(url: string): KeptStore | undefined;
	/** Whether the provider of some stack that goes will look for this cloud volume. */
	sweepsVolume(id: string): boolean;
	/** This stage or a later one has other stacks of an earlier phase, which may need what runs on these endpoints. */
	readonly earlierPhaseFollows: boolean;
	/** URNs that are forgotten rather than deleted, because their endpoint is dead. */
	readonly forgotten: ReadonlySet<string>;
	/** `--full-only`. Return blockers as usual; the core runs only the steps of kinds `empty`, `forget` and `verify`. */
	readonly fullOnly: boolean;
}
interface ProviderPlan extends Findings {
	/** URNs of retained resources that are deleted with their container anyway. The plan announces them as lost. */
	readonly deletedWithContainer?: readonly string[];
	/** They run in this order. */
	readonly steps?: readonly ProviderStep[];
	/**
	 * Called when Pulumi has failed to destroy the stack, after the retries. Resolves to true if it has removed the cause,
	 * so that Pulumi tries again. It may throw an `UnwindError` that explains the failure better.
	 */
	readonly recover?: (context: StepContext) => Promise<boolean>;
	/**
	 * Puts back what its steps have paused. Called once when the run ends: after a failure, a deadline or a cancellation
	 * too, and so with a short deadline of its own. A kill skips it, so keep a record where a rerun will find it.
	 */
	readonly restore?: (context: StepContext, outcome: DestroyOutcome) => Promise<void>;
}
interface DestroyOutcome {
	readonly stackDestroyed: boolean;
	/** Every step of every stack has succeeded. */
	readonly runFinished: boolean;
}
interface ProviderStep {
	/**
	 * A `verify` step runs after the stack's destroy, even a failed one. All other kinds run before this provider's pass,
	 * or before the final destroy if it has no phase. `wait` and `verify` steps delete nothing unless forced.
	 */
	readonly kind: "drain" | "container" | "empty" | "forget" | "wait" | "verify";
	/** One line of the plan, starting with a verb. */
	readonly title: string;
	readonly details?: readonly string[];
	/** URNs that Pulumi must have destroyed, with all their dependents, before this step. */
	readonly destroyFirst?: readonly string[];
	/** URNs that Pulumi must not destroy before this step. The step moves up if an earlier pass would reach them. */
	readonly runsBefore?: readonly string[];
	/** URNs that this step drops from the state. */
	readonly drops?: readonly string[];
	/**
	 * URNs whose resources this step deletes or empties, though their entries stay for Pulumi. The step runs only if
	 * Pulumi's preview deletes all that it `deletes` and `drops`, and if those entries haven't changed since the plan.
	 */
	readonly deletes?: readonly string[];
	/** It reaches beyond its own stack, so it waits until the other stacks of its stage have got as far. */
	readonly clusterWide?: boolean;
	/** Must be safe to run again. Fails by throwing an `UnwindError`. */
	run(context: StepContext): Promise<void>;
}
interface StepContext extends ProviderContext {
	/** The volumes that any provider has reported in this run so far, by id. */
	readonly volumes: ReadonlyMap<string, CloudVolume>;
	/** Says what the step waits for, and why. The last words are quoted if time runs out. */
	waiting(what: string): void;
	/** Adds to the report at once, so that it stands even if the step fails later. */
	report(findings: Findings): void;
	/** Adds plain values to an entry's outputs, after a backup, for a rerun to find. */
	saveOutputs(urn: string, outputs: Properties, reason: string): Promise<void>;
	/**
	 * Drops entries from the state, after a backup. Use it only for what the live API has shown gone. Where a force word
	 * stands in for that proof, pass `unproven`.
	 */
	drop(urns: readonly string[], evidence: string, how?: {
		readonly unproven: boolean;
	}): Promise<void>;
}
interface Observation {
	/** One of the entries that `observe` was given. */
	readonly resource: Resource;
	/** `exempt`: Pulumi's delete isn't meant to remove anything, as with a patch or an adopted built-in. */
	readonly status: "absent" | "present" | "exempt" | "unknown";
	/** Its name in the API's own words, such as `Service shop/web`. */
	readonly object?: string;
	/** Why it is unknown, or what holds it. Entries with the same reason share one line of the report. */
	readonly reason?: string;
}
interface Edge {
	readonly from: string;
	readonly to: string;
	/** Where it comes from: a key of the config, or what the state shows. */
	readonly source: string;
}
/** One line of a plan. */
export interface Step {
	readonly id: string;
	readonly kind: "hook" | "deploy" | "destroy" | "unlock" | "edit" | "remote" | ProviderStep["kind"];
	/** The `id` of its component; absent for the environment's own hooks. */
	readonly component?: string;
	/** Every step of a stage ends before the next stage begins. */
	readonly stage: number;
	readonly title: string;
	readonly details?: readonly string[];
	/** Steps that must have succeeded. */
	readonly after: readonly string[];
}
interface Forced {
	readonly word: ForceWord;
	readonly what: string;
}
interface Diagnostics {
	readonly blockers: readonly Blocker[];
	readonly forced: readonly Forced[];
	readonly warnings: readonly string[];
	/** Checks that couldn't be made faithfully. They neither block nor prove. */
	readonly notChecked: readonly string[];
	/** Kept on purpose. */
	readonly retained: readonly RemainingResource[];
	/** May still exist, and bill. */
	readonly leaks: readonly RemainingResource[];
	/** Meant to be retained, but deleted with something else, such as its namespace. */
	readonly lost?: readonly RemainingResource[];
	readonly notes: readonly string[];
}
/** One stack of the environment. */
export interface PlannedComponent extends Diagnostics {
	/** Its name; `name[stack]` where a glob matched. */
	readonly id: string;
	readonly name: string;
	/** `organization/project/stack`. */
	readonly stack: string;
	readonly intent: "deploy" | "destroy" | "keep" | "none";
	/** Why nothing is done to it. */
	readonly reason?: string;
	readonly stage?: number;
	readonly resources: number;
	/** In a deploy's dry run: what Pulumi's preview counted. Absent where the stack couldn't be previewed. */
	readonly changes?: ChangeCounts;
	readonly endpoints: readonly Pick<Endpoint, "url" | "detail" | "status">[];
}
/** Plain data. A dry run prints the very plan that a real run executes. */
export interface Plan extends Diagnostics {
	readonly version: 1;
	readonly operation: "deploy" | "destroy";
	readonly environment: string;
	readonly backend: string;
	/** In the order of their stages. */
	readonly components: readonly PlannedComponent[];
	readonly edges: readonly Edge[];
	readonly steps: readonly Step[];
}
type EventBody = 
/** The backend is known, and inspection begins. */
{
	readonly type: "start";
	readonly operation: string;
	readonly backend: string;
} | {
	readonly type: "plan";
	readonly plan: Plan;
} | {
	readonly type: "step-start";
	readonly step: Step;
} | {
	readonly type: "step-end";
	readonly step: Step;
	readonly failure?: Blocker;
}
/** `current` names the resources that Pulumi is working on. A deploy knows no total. */
 | {
	readonly type: "progress";
	readonly component: string;
	readonly done: number;
	readonly total?: number;
	readonly current: readonly string[];
}
/** What is being waited for, or tried again, and why. */
 | {
	readonly type: "waiting";
	readonly component?: string;
	readonly message: string;
}
/** A warning of Pulumi's or a provider's, as it is given. The report has it too. */
 | {
	readonly type: "warning";
	readonly component?: string;
	readonly message: string;
}
/** A line that Pulumi or a tunnel printed. It is given only with the option `verbose`. */
 | {
	readonly type: "log";
	readonly component?: string;
	readonly line: string;
}
/** A step has shown nothing for `silentMs`. `lines` are the last that it printed. */
 | {
	readonly type: "quiet";
	readonly component?: string;
	readonly silentMs: number;
	readonly lines: readonly string[];
}
/** A line that a hook printed. */
 | {
	readonly type: "output";
	readonly component?: string;
	readonly line: string;
};
export type UnwindEvent = EventBody & {
	readonly environment: string;
	/** ISO 8601. */
	readonly time: string;
};
/** @deprecated Use `Provider` from `pulumi-unwind/provider`, whose comments explain these fields too. */
interface ProviderV1 {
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
	seen(id: string): {
		readonly retained: boolean;
	} | undefined;
	readonly finalizerGrace: number;
	readonly patience: number;
}
interface EndpointV1 extends Omit<Endpoint, "unrecognized" | "hostHints"> {
	readonly stranger?: boolean;
	readonly clues?: Endpoint["hostHints"];
}
/** @deprecated Use `Facts` from `pulumi-unwind/provider`. */
interface FactsV1 extends Omit<Facts, "uses"> {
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
interface ProviderStepV1 extends Pick<ProviderStep, "kind" | "title" | "details" | "drops"> {
	readonly first?: readonly string[];
	readonly guards?: readonly string[];
	readonly wide?: boolean;
	run(context: ContextV1 & Pick<StepContext, "waiting" | "report" | "drop">): Promise<void>;
}
/** What every call takes. Durations are text, such as `90s` or `1h30m`. */
export interface CommonOptions {
	/** From `loadConfig`, or a plain object. */
	readonly config: Config;
	/** The environment: `dev` or `acme/dev`. */
	readonly stack: string;
	/** The variables for Pulumi, probes and hooks, in place of `process.env`. */
	readonly env?: Readonly<Record<string, string | undefined>>;
	/** Stops cleanly: Pulumi is interrupted once, nothing more starts, and the call resolves to a report. */
	readonly signal?: AbortSignal;
	/** Stops at once, ending Pulumi's processes. */
	readonly killSignal?: AbortSignal;
	readonly onEvent?: (event: UnwindEvent) => void;
	/** Your own providers. One with the name of a built-in one takes its place. */
	readonly providers?: readonly (Provider | ProviderV1)[];
}
export interface DeployOptions extends CommonOptions {
	/** These components alone. */
	readonly only?: readonly string[];
	/** All but these. A destroy also leaves what they depend on. */
	readonly except?: readonly string[];
	/** With `only`: also what depends on them. */
	readonly withDependents?: boolean;
	/** Plans, and changes nothing. A deploy's dry run also has Pulumi preview each stack. */
	readonly dryRun?: boolean;
	/** Asked before the first change, unless the run is refused or has nothing to do. False cancels. */
	readonly confirm?: (plan: Plan) => boolean | Promise<boolean>;
	/** Stacks at once; 8 by default. */
	readonly concurrency?: number;
	/** Resources at once, per stack. */
	readonly parallel?: number;
	readonly refresh?: boolean;
	/** For the whole run, not counting `confirm`. */
	readonly timeout?: string;
	/** For each stage; `2h` by default. */
	readonly stageTimeout?: string;
	/** What Pulumi gets to save its checkpoint after an interrupt; `30s` by default. */
	readonly grace?: string;
	/** How long another run's lock is waited for; `30s` by default. */
	readonly lockWait?: string;
	/** Further attempts after a transient fault, while none makes progress; 3 by default. */
	readonly retries?: number;
	/** Runs as one Pulumi Cloud Deployment of the project beside the config, and follows it. */
	readonly remote?: boolean;
	/** Where each step's output and the report are kept; `.unwind/logs` beside the config by default. */
	readonly logDir?: string;
	/** Also gives each line of Pulumi's output as a `log` event. */
	readonly verbose?: boolean;
	/** Risks to accept: `protected`, or `protected=cluster` for one component. */
	readonly force?: readonly (ForceWord | `${ForceWord}=${string}`)[];
}
export interface DestroyOptions extends DeployOptions {
	/** Leaves these components' states and what holds their data, but destroys what hosts them. */
	readonly preserve?: readonly string[];
	/** A missing stack is a blocker: of any component, or of these. False lifts the config's `requireExisting`. */
	readonly requireExisting?: boolean | readonly string[];
	readonly runProgram?: boolean;
	/** Removes the emptied stacks once the whole run has succeeded. Their settings files stay. */
	readonly remove?: boolean;
	/** The delete time-out of every resource, whatever was set at deploy. */
	readonly resourceTimeout?: string;
	/** What controllers get before the force word `finalizers` strips their finalizers; `10s` by default. */
	readonly finalizerGrace?: string;
	/** Where state backups go; `.unwind/backups` beside the config by default. */
	readonly backupDir?: string;
	/** One untargeted destroy per stack: no passes, drain or container deletes. */
	readonly fullOnly?: boolean;
}
interface Verified {
	/** Confirmed gone. */
	readonly gone: number;
	/** Retained, and confirmed to be there. */
	readonly retained: number;
	/** Not checked: they were forgotten, their API couldn't be asked, or unwind has no check for their provider. */
	readonly unchecked: number;
}
/**
 * - `destroyed`: deleted, one by one or with its container, and the state is empty.
 * - `deployed`: brought up to date.
 * - `absent`: no such stack, or already empty.
 * - `forgotten`: dropped from state because its host is gone; see `evidence` and `backups`.
 * - `kept`: left on purpose.
 * - `failed`: tried; see `left` and `blockers`.
 * - `cancelled`: tried, and stopped by a signal; see `left`.
 * - `blocked`: not tried; see `blockers` and `reason`.
 * - `planned`: a dry run, in which it would have been tried.
 */
export type Outcome = "destroyed" | "deployed" | "absent" | "forgotten" | "kept" | "failed" | "cancelled" | "blocked" | "planned";
type Result = "succeeded" | "refused" | "failed" | "leaked" | "cancelled" | "timed-out";
export interface ComponentReport extends Diagnostics {
	/** Its name; `name[stack]` where a glob matched. */
	readonly id: string;
	readonly name: string;
	/** `organization/project/stack`. */
	readonly stack: string;
	readonly outcome: Outcome;
	/** Why it is absent, kept or blocked. */
	readonly reason?: string;
	readonly stage?: number;
	readonly start?: string;
	readonly end?: string;
	/** Resources in its state at the start; how many of them were deleted or forgotten; and how many it holds now. */
	readonly counts: {
		readonly before: number;
		readonly deleted: number;
		readonly forgotten: number;
		readonly left: number;
	};
	/** After a destroy: what the live APIs said of the entries that left its state. */
	readonly verified?: Verified;
	/** What a deploy changed or, in a dry run, what Pulumi's preview would change. */
	readonly changes?: ChangeCounts;
	/** After a deploy: the stack's outputs, without those that are secret. */
	readonly outputs?: Readonly<Record<string, unknown>>;
	/** URNs that a failed or cancelled destroy left, up to 100. */
	readonly left: readonly string[];
	/** Why entries were dropped from its state. */
	readonly evidence: readonly string[];
	/** Files that `unwind restore` takes. */
	readonly backups: readonly string[];
	/** The stack itself was removed from the backend. */
	readonly removed: boolean;
}
interface StepReport extends Step {
	readonly status: "done" | "failed" | "skipped";
	readonly start?: string;
	readonly end?: string;
	/** The file with its whole output, redacted. Absent where it printed nothing. */
	readonly log?: string;
	/** The last lines of a failed step's output. */
	readonly tail?: readonly string[];
}
interface RunOrigin {
	/** `name@host`, where the name is that of the CI job's actor if there is one; then any Pulumi Cloud login. */
	readonly user?: string;
	/** `pulumi` is absent where the run never needed it. */
	readonly versions?: {
		readonly unwind: string;
		readonly pulumi?: string;
		readonly node: string;
	};
}
/** What a run did. Later releases may add fields without raising `version`. */
export interface Report extends Diagnostics, RunOrigin {
	readonly version: 1;
	readonly operation: Plan["operation"];
	readonly environment: string;
	readonly backend: string;
	readonly dryRun: boolean;
	readonly result: Result;
	/** 0 all gone; 1 refused, failed, or something may have leaked; 8 cancelled; 9 out of time. */
	readonly exitCode: number;
	readonly start: string;
	readonly end: string;
	readonly components: readonly ComponentReport[];
	readonly steps: readonly StepReport[];
}
/**
 * Brings an environment up in dependency order, creating the stacks that are missing.
 * @returns the report, also of a deploy that failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export declare const deploy: (options: DeployOptions) => Promise<Report>;
/**
 * Tears an environment down in reverse dependency order, from its stacks' state alone. Every stack is inspected
 * before any is touched, and running it again goes on from what is left.
 * @returns the report, also of a teardown that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export declare const destroy: (options: DestroyOptions) => Promise<Report>;
/**
 * The plan that {@link destroy} would run with these options, and all that would block it. Changes nothing.
 * @throws {@link UnwindError} as {@link destroy} does.
 */
export declare const plan: (options: DestroyOptions) => Promise<Plan>;
declare const FORCE: readonly [
	"finalizers",
	"data",
	"foreign"
];
type Shared = "env" | "signal" | "onEvent" | "dryRun" | "timeout" | "resourceTimeout" | "finalizerGrace";
export interface DrainOptions extends Pick<DestroyOptions, Shared> {
	readonly namespaces: readonly string[];
	/** A path, or the contents. By default it is found as `kubectl` finds it. */
	readonly kubeconfig?: string;
	readonly context?: string;
	readonly force?: readonly (typeof FORCE)[number][];
	/** Asked before the first change, unless the drain is refused or has nothing to do. False cancels. */
	readonly confirm?: (plan: DrainPlan) => boolean | Promise<boolean>;
}
export interface DrainPlan extends Diagnostics {
	readonly server: string;
	readonly context: string;
	/** What it does, in order; nothing where every namespace is absent. */
	readonly steps: readonly string[];
}
/** What a drain did. Later releases may add fields without raising `version`. */
export interface DrainReport extends DrainPlan {
	readonly version: 1;
	readonly operation: "drain";
	readonly dryRun: boolean;
	readonly result: Result;
	readonly exitCode: number;
	readonly start: string;
	readonly end: string;
	readonly namespaces: readonly {
		readonly name: string;
		readonly outcome: "destroyed" | "absent" | "planned" | "blocked" | "failed";
	}[];
}
/**
 * Drains namespaces that no stack owns, or that are stuck, and deletes them.
 * @returns the report, also of a drain that was refused, failed or was stopped.
 * @throws {@link UnwindError} on bad input, or without a usable kubeconfig.
 */
export declare function drain(options: DrainOptions): Promise<DrainReport>;
export interface FleetOptions extends Omit<DestroyOptions, "stack" | "confirm" | "remote"> {
	/** Names and globs. A glob matches within one organisation, and never a protected environment. It may be empty. */
	readonly stacks: readonly string[];
	/** Only environments whose newest `up`, among the stacks that would go, is older than this, such as `7d`. */
	readonly olderThan?: string;
	/** Only environments whose newest `up` is older than their `ttl`. */
	readonly expired?: boolean;
	/** Asked once, with the plans of all that would be destroyed. False cancels. */
	readonly confirm?: (plans: readonly Plan[]) => boolean | Promise<boolean>;
}
/** Without `stacks`, every key of `environments` that has a `ttl` is swept. */
export interface ExpiryOptions extends Omit<FleetOptions, "stacks"> {
	readonly stacks?: readonly string[];
	readonly expired: true;
}
export interface FleetPlan {
	readonly version: 1;
	readonly environments: readonly Plan[];
	/** Environments that were found, and left alone. */
	readonly skipped: readonly {
		readonly environment: string;
		readonly reason: string;
	}[];
	/** Why some environments couldn't even be planned. */
	readonly blockers: readonly Blocker[];
	/** About the options that the call was given, and globs that match nothing. */
	readonly warnings?: readonly string[];
}
export interface FleetReport extends Omit<FleetPlan, "environments">, RunOrigin {
	/** The worst of its environments'. */
	readonly result: Result;
	readonly exitCode: number;
	readonly start?: string;
	readonly end?: string;
	/** In natural order. Each has its own `start` and `end`, without the time that it waited for the others. */
	readonly environments: readonly Report[];
}
/**
 * Destroys many environments under one confirmation and one concurrency limit. A failure in one doesn't stop the
 * others, a stack that two of them share is kept, and an environment that is held is skipped.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export declare function destroyFleet(options: FleetOptions | ExpiryOptions): Promise<FleetReport>;
/**
 * The plans that {@link destroyFleet} would run with these options. Changes nothing.
 * @throws {@link UnwindError} as {@link destroyFleet} does.
 */
export declare const planFleet: (options: FleetOptions | ExpiryOptions) => Promise<FleetPlan>;
export interface Hold {
	/** ISO 8601. Absent where a stack's tags can't be read or understood, which counts as a hold without end. */
	readonly until?: string;
	readonly by?: string;
	readonly reason?: string;
}
export interface HoldOptions extends Pick<CommonOptions, "config" | "stack" | "env" | "signal"> {
	/** How long from now, such as `2d`. It replaces any earlier hold. */
	readonly for?: string;
	readonly reason?: string;
	/** Ends the hold. Give either this or `for`. */
	readonly release?: boolean;
}
export interface HoldResult {
	readonly version: 1;
	readonly environment: string;
	/** Absent after a release. */
	readonly hold?: Hold;
	/** The stacks whose tag was written and read back. */
	readonly stacks: readonly string[];
	readonly warnings: readonly string[];
}
/**
 * Exempts an environment from fleets for a while, or ends that. The hold is a tag on each stack that the environment
 * doesn't share, so every machine sees it. It loads no plug-in, opens no tunnel and runs no hook.
 * @throws {@link UnwindError} on bad input, without a stack to tag, or where any tag wasn't saved.
 */
export declare function hold(options: HoldOptions): Promise<HoldResult>;
export interface ListOptions extends Pick<CommonOptions, "config" | "env" | "signal"> {
	/** Names and globs. By default, all environments: on your backend, and on that of each key of `environments`. */
	readonly stacks?: readonly string[];
}
export interface ListedEnvironment {
	readonly environment: string;
	readonly backend: string;
	/** Those that exist, without the ones that it shares with other environments. */
	readonly stacks: readonly {
		readonly component: string;
		/** `organization/project/stack`. */
		readonly stack: string;
		readonly state: "live" | "empty" | "unreadable";
		readonly resources: number;
		readonly lock?: {
			readonly holder: string;
			readonly since?: string;
		};
	}[];
	readonly resources: number;
	/** When its newest `up` began, among the stacks that a fleet would destroy. Absent where that isn't known. */
	readonly deployedAt?: string;
	/** `deployedAt` plus its `ttl`. A protected environment has none. */
	readonly expiresAt?: string;
	/** `expiresAt` has passed. A hold keeps it all the same. */
	readonly expired: boolean;
	readonly protected: boolean;
	readonly hold?: Hold;
}
export interface EnvironmentList {
	readonly version: 1;
	/** In natural order: pr-2 before pr-10. */
	readonly environments: readonly ListedEnvironment[];
	/** What couldn't be read. */
	readonly blockers: readonly Blocker[];
	readonly warnings: readonly string[];
}
/**
 * Every environment with its stacks, age, expiry, hold and locks, from the backend alone. It loads no plug-in, opens no
 * tunnel, runs no hook and needs no passphrase.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export declare function list({ stacks, env, signal, ...options }: ListOptions): Promise<EnvironmentList>;
export interface RestoreOptions extends Pick<CommonOptions, "env" | "signal">, Pick<DestroyOptions, "backupDir"> {
	/** A file that a report lists under `backups`. */
	readonly file: string;
	/** Gives the environment's backend and variables. Without one, your own login counts. */
	readonly config?: Config;
	/** Asked before the state is replaced. False leaves it as it is. */
	readonly confirm?: (restoration: Restoration) => boolean | Promise<boolean>;
}
export interface Restoration {
	/** `organization/project/stack`. */
	readonly stack: string;
	readonly backend: string;
	/** When the backup was made, and before which edit. */
	readonly createdAt: string;
	readonly reason: string;
	readonly resources: number;
	/** The backup of the state that was replaced; absent if nothing was. */
	readonly backup?: string;
}
/**
 * Puts a backed-up state back, undoing an edit. It brings back entries, not the things that they stand for.
 * @throws {@link UnwindError} if the backup doesn't open, or restoring would forget a newer resource.
 */
export declare function restore({ file, confirm, ...options }: RestoreOptions): Promise<Restoration>;
/** One stack as it is now. `blockers` are those that it shows by itself; `plan` finds all. */
export interface ComponentStatus extends Diagnostics, Pick<PlannedComponent, "id" | "name" | "stack" | "resources" | "endpoints"> {
	readonly state: "live" | "empty" | "missing" | "unreadable";
	readonly lastUpdate?: {
		readonly kind: string;
		readonly result: string;
		readonly time: string;
	};
}
export interface Status {
	readonly version: 1;
	readonly environment: string;
	readonly backend: string;
	readonly components: readonly ComponentStatus[];
	/** About the options that the call was given, and a name that matches nothing. */
	readonly warnings?: readonly string[];
}
export interface FleetStatus {
	readonly version: 1;
	/** In natural order. */
	readonly environments: readonly Status[];
	/** Why some environments couldn't be inspected. */
	readonly blockers: readonly Blocker[];
	readonly warnings: readonly string[];
}
/**
 * What an environment holds now, whether its endpoints answer, and what its clusters have left behind. Changes nothing.
 * @throws {@link UnwindError} on bad input, or without a `pulumi` or a login.
 */
export declare const status: (options: CommonOptions) => Promise<Status>;
/**
 * The {@link status} of each environment that these names and globs stand for, protected and held ones included.
 * @throws {@link UnwindError} as {@link status} does.
 */
export declare function statusFleet(options: Omit<CommonOptions, "stack"> & {
	readonly stacks: readonly string[];
}): Promise<FleetStatus>;
/**
 * Reads and checks a config file: this one, or else the nearest `unwind.yaml`, `.yml` or `.json` at or above the
 * working folder.
 * @throws {@link UnwindError} with the line and column of the first mistake.
 */
export declare function loadConfig(file?: string): Promise<Config>;

export {
	FactsV1 as Facts,
	ProviderStepV1 as ProviderStep,
	ProviderV1 as Provider,
};

export {};
