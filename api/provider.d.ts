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
/** Pulumi's exported state, as far as a teardown reads it. Fields not named here are carried along untouched. */
export type Properties = Readonly<Record<string, unknown>>;
/** One entry of a stack's state. */
export interface Resource {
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
export interface State {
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
/**
 * Within one stack, `services` go first: they are configured through an API that may run on the cluster. Then goes
 * `kubernetes`, and then all that has no phase, such as the cluster itself.
 */
export type Phase = "services" | "kubernetes";
export interface Provider {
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
/** A stack as it was when inspected. Secrets in `state` are plain values, so take care what you print from it. */
export interface StackView {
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
export interface ProviderContext {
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
/** Something that still exists after a destroy, and why. */
export interface RemainingResource {
	readonly object: string;
	readonly reason: string;
}
/** A disk in a cloud that a cluster made for a persistent volume. */
export interface CloudVolume {
	/** The cloud's id for it. */
	readonly id: string;
	/** It is meant to outlive the cluster. */
	readonly retained: boolean;
}
/** What a provider has to tell. All but `volumes` reaches the plan or the report. */
export interface Findings {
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
/** An API that a stack's resources are managed through. */
export interface Endpoint {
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
/** An address that leads to something which a stack runs. A stack that uses a service there is destroyed before it. */
export interface ExposedAddress {
	/** A DNS name or an IP address. */
	readonly host: string;
	/** By default, any. */
	readonly ports?: readonly number[];
	/** A prefix, where only some paths lead there. */
	readonly path?: string;
	/** What exposes it, such as `Service db/postgres`. */
	readonly object: string;
}
/** What holds a service's data and outlives the run. */
export interface KeptStore {
	readonly name: string;
	/** The flag that would leave the stack's resources in it, such as `--preserve keycloak`. */
	readonly flag: string;
}
/** What `inspect` learns of one stack. */
export interface Facts extends Findings {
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
export interface HostEvidence {
	readonly status: "gone" | "exists" | "unknown";
	/** Who was asked about what, and the answer. */
	readonly evidence: string;
}
/** What the whole destroy means for one stack. */
export interface DestroyContext {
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
export interface ProviderPlan extends Findings {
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
export interface ProviderStep {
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
export interface StepContext extends ProviderContext {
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
/** What the live API says of one entry that has left the state. */
export interface Observation {
	/** One of the entries that `observe` was given. */
	readonly resource: Resource;
	/** `exempt`: Pulumi's delete isn't meant to remove anything, as with a patch or an adopted built-in. */
	readonly status: "absent" | "present" | "exempt" | "unknown";
	/** Its name in the API's own words, such as `Service shop/web`. */
	readonly object?: string;
	/** Why it is unknown, or what holds it. Entries with the same reason share one line of the report. */
	readonly reason?: string;
}
/** One provider resource, as its process sees it. */
export interface ServiceSettings {
	/** A setting as the state records it, or else the first of these variables that is set. A list or block is JSON. */
	readonly setting: (name: string, ...variables: string[]) => string | undefined;
	readonly env: StackView["env"];
	/** The entries that a destroy asks this provider resource to delete. */
	readonly resources: readonly Resource[];
}
export interface HostedService {
	/** The Pulumi package, such as `postgresql`. */
	readonly name: string;
	/** Its name in messages; by default, `name`. */
	readonly title?: string;
	/**
	 * The server's URL, or one for each of its servers. An `http` or `https` URL is probed with a GET. Any other, such as
	 * `redis://cache:6379`, must have a port, and is probed by connecting to it.
	 */
	readonly address: (settings: ServiceSettings) => string | readonly string[] | undefined;
	/** Why a probe of that address would say nothing about this provider resource, as when it has a proxy of its own. */
	readonly unprobed?: (settings: ServiceSettings) => string | false | undefined;
	/** For HTTP: a path that needs no login, and that the server itself never answers with 502, 503 or 504. */
	readonly healthPath?: string;
	/** For other protocols: bytes that make the server answer, where it doesn't speak first. */
	readonly greeting?: Uint8Array;
}
/**
 * A provider that probes the service in preflight, destroys its resources before Kubernetes' and before the stack that
 * exposes its address, and applies the rules for an API that doesn't answer.
 */
export declare function hostedService(service: HostedService): Provider;

export {};
